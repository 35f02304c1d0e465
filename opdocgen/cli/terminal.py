"""Results, messages and progress, for a terminal or a pipe."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from opdocgen.base import file_error, log
from opdocgen.text import visible

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.status import Status


def say(level: str, message: str) -> None:
    print(f"opdocgen: {level}: {visible(' '.join(message.splitlines()))}", file=sys.stderr)


def write(text: str) -> None:
    """Writes the same bytes under every locale. A reader that has gone away is no error."""
    try:
        sys.stdout.flush()
        # A writer of our own is buffered even under PYTHONUNBUFFERED, and so never writes just a part.
        with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(text.encode(errors="surrogateescape"))
    except BrokenPipeError:
        pass
    except OSError as error:
        raise file_error("write to", "standard output", error) from None


def draw(renderable: "RenderableType") -> None:
    """Prints formatted text. What does not fit the terminal goes through the user's pager."""
    from rich.console import Console

    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    console = Console()
    with console.capture() as captured:
        console.print(renderable)
    text = captured.get()
    if text.count("\n") < console.height:
        sys.stdout.write(text)
    else:
        os.environ.setdefault("LESS", "-R")  # so that it passes colours on
        click.echo_via_pager(text.removesuffix("\n"), color=True)


def write_markdown(text: str) -> None:
    if not sys.stdout.isatty():
        write(text)
        return
    from rich.markdown import Markdown

    formatted = Markdown(text, code_theme="ansi_dark")
    for token in (child for each in formatted.parsed for child in each.children or ()):
        if token.type == "html_inline" and token.content == "<br>":
            token.type = "hardbreak"  # rich drops all HTML, which would run the words around it together
    draw(formatted)


class _Handler(logging.Handler):
    """Prints warnings, and shows any lesser message beside the spinner."""

    def __init__(self, status: "Status | None") -> None:
        super().__init__()
        self._status = status
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            if self._status:
                self._status.update(message)
        elif message not in self._said:  # each target of a run may meet the same thing
            self._said.add(message)
            say("warning", message)


@contextmanager
def progress() -> Iterator[None]:
    """Shows warnings and, on a terminal only, what is being done."""
    with ExitStack() as stack:
        status = None
        if sys.stderr.isatty():
            from rich.console import Console

            status = stack.enter_context(Console(stderr=True).status("Reading the schemas", spinner="line"))
        handler = _Handler(status)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.callback(log.removeHandler, handler)
        yield
