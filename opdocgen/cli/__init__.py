"""The command line: a thin shell with one module per command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from opdocgen import __version__
from opdocgen.base.errors import OpdocgenError
from opdocgen.cli import compat, diff, lint, listing, render, show
from opdocgen.cli.terminal import say


@click.group(
    commands=[
        render.render,
        diff.diff,
        compat.compat,
        show.show,
        listing.list_operators,
        listing.search_operators,
        lint.lint,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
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
    except (OpdocgenError, OSError) as error:
        say("error", str(error))
    except MemoryError:
        say("error", "there is not enough memory; free some, or select fewer operators")
    except click.Abort:
        return 130
    return 2


def main() -> None:
    # A run makes many objects and next to no cycles, and does no arithmetic that would need numpy's threads.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The thread that drains the walker's pipe would otherwise wait 5 ms for its turn at each of many reads.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.stderr is None:  # closed, as by `2>&-`
        sys.stderr = io.StringIO()
    sys.exit(run())
