"""Turns a catalog into text. Pages say what there is to say, and formats lay it out in a markup."""
