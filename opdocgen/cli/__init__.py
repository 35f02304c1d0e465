"""The command line: a thin shell, which imports only the module of the command that is run."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from opdocgen import __version__
from opdocgen.base import OpdocgenError, unknown
from opdocgen.cli.terminal import say

_COMMANDS = {
    "init": "project.init",
    "serve": "project.serve",
    "render": "render.render",
    "show": "lookup.show",
    "search": "lookup.search_operators",
    "list": "lookup.list_operators",
    "compat": "checks.compat",
    "diff": "diff.diff",
    "lint": "checks.lint",
}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:  # the shell is completing
                return None
            raise unknown("command", cmd_name, _COMMANDS)
        module, _, name = _COMMANDS[cmd_name].partition(".")
        command: click.Command = getattr(import_module(f"opdocgen.cli.{module}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="opdocgen")
def cli() -> None:
    """Document ONNX operators from their schemas."""


def run(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and gives its exit status."""
    try:
        if sys.stdout is None:
            raise OpdocgenError("standard output is closed; redirect it to /dev/null instead")
        return int(cli.main(arguments, prog_name="opdocgen", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "opdocgen"
        say("error", f"{error.format_message()} See '{command} --help'.")
    except OpdocgenError as error:
        for message in error.args:
            say("error", message)
    except OSError as error:
        say("error", str(error))
    except MemoryError:
        say("error", "there is not enough memory; free some, or select fewer operators")
    except click.Abort:
        return 130
    return 2


def main() -> None:
    # A run makes many objects and next to no cycles. Looking for those, as it goes and at its end, takes a tenth of it.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.stderr is None:  # closed, as by `2>&-`
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            # A pipe or a file gets the same bytes on every system.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    sys.exit(run())
