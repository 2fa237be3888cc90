"""Paper A: clustering the components of a max-tree by their attributes."""
