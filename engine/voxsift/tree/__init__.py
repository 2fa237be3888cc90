"""The max-tree: building it, walking it, and filtering an image with it."""
