"""A user's options and config file, and the targets that they describe."""
