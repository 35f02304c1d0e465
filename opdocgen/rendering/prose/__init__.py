"""Schema text, which is almost Markdown: parsed in one place, written as GitHub Markdown or as reST."""
