"""Our Markdown on a terminal."""

from rich.markdown import Markdown


class TerminalMarkdown(Markdown):
    """Markdown that keeps its `<br>`s. rich drops all HTML, which would run the words around one together."""

    def __init__(self, text: str) -> None:
        super().__init__(text, code_theme="ansi_dark")
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "html_inline" and child.content == "<br>":
                    child.type = "hardbreak"
