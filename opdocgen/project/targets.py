"""A target is one format of one selection, and the place that it is written to."""

import os
import re
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError
from opdocgen.base.files import InputTracker, expanded, real
from opdocgen.compatibility import ModelSummary
from opdocgen.config import (
    Options,
    load_for,
    load_history,
    load_notes,
    selection_of,
    split_names,
    with_chosen_providers,
)
from opdocgen.formats import Format, get_format
from opdocgen.history.published import other_wheels
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import merge, narrowed
from opdocgen.model.schema import OperatorKey
from opdocgen.notes import Note
from opdocgen.pages import Identity
from opdocgen.project.identity import identity_of
from opdocgen.selection import resolve_provider
from opdocgen.sources import Loader
from opdocgen.sources.models import ModelUsage
from opdocgen.sources.specs import parse_spec

_DEFAULT_FOLDER = "docs/operators"
_DESCRIPTORS = re.compile(r"/dev/fd|/proc/\d+/fd")
_MOST_LINKS = 40


class Material(Struct, frozen=True):
    """What a target is rendered from."""

    catalog: Catalog
    """The selected operators."""
    history: list[Catalog] | None
    """The catalogs of the earlier releases, or None for the built-in history."""
    notes: dict[OperatorKey, Note]
    """The user's notes, also those on operators that are not selected."""
    inputs: InputTracker
    """The user's files that all these were read from."""
    model: ModelSummary | None = None
    identity: Identity = Identity()


def _summary(model: ModelUsage, options: Options, loader: Loader) -> ModelSummary:
    """Gives the model's operators, and the verdict of `compat` with the user's own sources."""
    if not options.has_built_in_history:
        return ModelSummary(model.name, model.nodes, None)
    from opdocgen.compatibility.checking import Question, check_model  # slow to import, and few renderings need it
    from opdocgen.sources.specs import INSTALLED

    # Pages of a pinned release or a snapshot must not depend on what is installed.
    is_installed = INSTALLED in map(parse_spec, options.all_sources)
    question = Question(python=options.python, sources=options.source or (), confirm=is_installed, loader=loader)
    result = check_model(model.path, question)
    return ModelSummary(model.name, model.nodes, replace(result, path=model.name))


def _with_wheels_of(providers: tuple[str, ...], catalog: Catalog) -> Catalog:
    """Takes the named providers that no source lists from the built-in history, with their own operators."""
    wheels = other_wheels(catalog)
    named = {resolve_provider(name, [*catalog.releases, *wheels]) for name in providers}
    added = [wheel for wheel in wheels if not named.isdisjoint(wheel.providers)]
    return merge([*catalog.releases, *added]) if added else catalog


class Target(Struct, frozen=True):
    """One thing that `render` writes."""

    options: Options
    format: Format
    output: Path | None
    """None for standard output."""

    def gather(self, loader: Loader) -> Material:
        """Reads and selects all that the target shows."""
        options, selection = self.options, selection_of(self.options)
        selection = replace(selection, history=selection.history and self.format.shows_built_in_data)
        whole = load_for(options, selection, loader)
        if self.format.takes_named_wheels and options.providers and options.has_built_in_history:
            whole = _with_wheels_of(split_names(options.providers), whole)
        catalog = selection.apply(whole)
        if self.format.covers and not selection.domains:
            catalog = narrowed(catalog, list(filter(self.format.covers, catalog.operators)) or catalog.operators)
        catalog = with_chosen_providers(catalog, options)
        history = load_history(options, loader)
        inputs = loader.inputs_of([*options.all_sources, *(options.history or ())], options.python)
        summary = None
        if selection.model:
            inputs.note([selection.model.path])
            summary = _summary(selection.model, options, loader) if self.format.is_site else None
        notes = load_notes(options, whole, inputs)
        if self.format.markup != "html":
            options = replace(options, logo=None)
        identity = identity_of(options, catalog.domains, inputs) if self.format.is_site else Identity()
        return Material(catalog, history, notes, inputs, summary, identity)


def _descriptor(path: Path) -> str | None:
    """Gives the number of the open file that a path such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        if _DESCRIPTORS.fullmatch(real(path.parent).as_posix()):
            return path.name
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _output(given: str, chosen: Format) -> Path | None:
    given = expanded(given)
    # Replacing the file behind a descriptor would empty a log that the shell appends to.
    descriptor = "1" if given == "-" else _descriptor(Path(given))
    if descriptor == "1" and not chosen.file:
        raise OpdocgenError("this format writes a folder, not standard output; give --output a folder")
    if descriptor == "1":
        return None
    if descriptor:
        raise OpdocgenError(f"{given} is an open stream; name a file, or redirect standard output")
    if chosen.file and given.endswith(("/", os.sep)):
        return Path(given, chosen.file)
    return Path(given)


def make_target(options: Options, folder: Path) -> Target:
    """Checks the options that choose a format and an output. A format's default output is taken from `folder`."""
    chosen = get_format(options.format or "markdown")
    output = None if chosen.file else folder / _DEFAULT_FOLDER
    if options.output is not None:
        output = _output(options.output, chosen)
    if options.inject and not (output and chosen.file.endswith(".md")):
        raise OpdocgenError("--inject needs --output and a one-file Markdown format, such as summary")
    return Target(options, chosen, output)
