"""Schema text, which is almost Markdown: parsed in one place, and written as GitHub Markdown, reST or HTML."""
