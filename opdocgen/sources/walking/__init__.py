"""Runs the walker, and turns its records into a release."""
