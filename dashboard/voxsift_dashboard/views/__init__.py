"""The parts of the screen. Each reads one `State` and calls it, and works alone in a notebook."""
