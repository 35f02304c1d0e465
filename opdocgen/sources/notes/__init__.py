"""Notes, the user's and the built-in ones."""
