"""The output of the commands that write no documentation."""
