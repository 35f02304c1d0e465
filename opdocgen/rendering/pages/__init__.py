"""The page model: what each page says, worked out once and in no particular markup.

A template asks `Site` for its page, and then only loops and places.
"""
