"""What templates show, worked out from a catalog: nothing here knows Markdown from reST."""
