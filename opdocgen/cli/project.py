"""`opdocgen init` and `serve`, with which a project starts and is written."""

import os
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import click

from opdocgen.base import OpdocgenError, counted, file_error
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, say, write
from opdocgen.config import Options, find_config


def _create(path: Path, text: str) -> bool:
    """Tells whether the file was written, which it is only if nothing has its name."""
    if os.path.lexists(path):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise file_error("write", path, error) from None
    return True


@click.command(cls=shared.Command, short_help="Start a project in this folder.")
@click.argument("sources", nargs=-1, metavar="[SOURCE]...", shell_complete=shared.sources)
@shared.python_option
def init(sources: tuple[str, ...], python: str | None) -> int:
    """Write a config file, a pre-commit hook, and a stub of a note for each operator of SOURCE.

    SOURCE is as for --source. With none, write a small ops.yaml to describe your operators in.
    No file is overwritten.
    """
    from opdocgen import starter

    existing = find_config(None).path
    if existing and existing.parent == Path():
        raise OpdocgenError(f"{existing} makes this a project already; run `opdocgen serve`, or use another folder")
    with progress():
        files = starter.project_files(sources, python)
    # The config comes last, so that a run which failed can be repeated.
    written = [name for name in reversed(files) if _create(Path(name), files[name])]
    notes = [name for name in written if name.startswith(f"{starter.NOTES}/")]
    lines = [f"{'wrote' if name in written else 'kept'} {name}" for name in files if name not in notes]
    lines += [f"wrote {counted(len(notes), 'stub')} in {starter.NOTES}"] if notes else []
    if starter.HOOKS not in written:
        lines += ["", f"For the hook, add this under `repos` in {starter.HOOKS}:", starter.HOOK_ENTRY.rstrip()]
    lines += [
        "",
        f"Next, edit {'the notes' if sources else starter.OPERATORS}, and run:",
        "  opdocgen serve      to see the site as you edit",
        "  opdocgen render     to write it into site, and Markdown into docs/operators",
        "  pre-commit install  to renew the Markdown on every commit",
    ]
    write("".join(f"{line}\n" for line in lines))
    return 0


@click.command(cls=shared.Command, short_help="Show the html site, and renew it as you edit.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="With 0, any free one.")
@shared.source_options
@shared.domains_option
@shared.notes_option
@shared.templates_option
def serve(port: int, config: str | None, **values: Any) -> int:
    """Show the html site on 127.0.0.1, until Ctrl+C. No file of the project is written.

    An open page renews itself after an edit of a source, a note, a template or the config file.
    """
    from opdocgen.preview import HOST, Preview, Server

    preview = Preview(Options(**{name: value or None for name, value in values.items()}), config)
    said: tuple[object, tuple[str, ...]] = (None, ())
    with Server(preview, port) as server, suppress(KeyboardInterrupt):
        Thread(target=server.serve_forever, daemon=True).start()
        for _ in preview.changes():
            with progress():
                preview.renew()
            for message in preview.errors if preview.errors != said[1] else ():
                say("error", message)
            if said[0] is None:
                write(f"Serving http://{HOST}:{server.server_address[1]}/ until Ctrl+C\n")
            elif not preview.errors and said != (preview.site[0], ()):
                write("Renewed\n")
            said = preview.site[0], preview.errors
    return 0
