"""A user's own operators: in files, folders, code and libraries, on disk or in a commit."""
