"""What the shell offers for arguments and option values."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from opdocgen.base import OpdocgenError
from opdocgen.history import published
from opdocgen.model.catalog import Catalog
from opdocgen.model.datatypes import ELEMENT_TYPES
from opdocgen.model.providers import PROVIDERS, short_provider
from opdocgen.model.schema import PACKAGES
from opdocgen.project.config import find_config
from opdocgen.sources import Loader
from opdocgen.sources.specs import SourceKind, parse_spec

Completer = Callable[[click.Context, click.Parameter, str], list[str] | list[CompletionItem]]


def _starting_with(typed: str, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name.lower().startswith(typed.lower()) and name.isprintable()]


def _catalog(context: click.Context) -> Catalog:
    """Reads the sources that are harmless, since pressing a key must not run anybody's code or download anything."""
    try:
        given = context.params.get("source") or find_config(context.params.get("config")).shared.source or PACKAGES
        harmless = [
            each
            for each in given
            if parse_spec(each).kind in (SourceKind.INSTALLED, SourceKind.DATA, SourceKind.FOLDER)
        ]
        return Loader().load(harmless) if harmless else Catalog()
    except OpdocgenError:
        return Catalog()


def among(names: Iterable[str]) -> Completer:
    return lambda _context, _parameter, typed: _starting_with(typed, names)


types = among(ELEMENT_TYPES)


def operators(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    known = _catalog(context).operators
    names = _starting_with(typed, (each.name for each in known))
    return names if names and "." not in typed else _starting_with(typed, (each.qualified_name for each in known))


def domains(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _starting_with(typed, _catalog(context).domains)


def providers(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _starting_with(typed, map(short_provider, (*PROVIDERS, *_catalog(context).providers)))


def rules(_context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from opdocgen.lint import RULE_NAMES  # no other run but that of `lint` needs them

    return _starting_with(typed, RULE_NAMES)


def files(_context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def sources(context: click.Context, parameter: click.Parameter, typed: str) -> list[str] | list[CompletionItem]:
    """Offers packages, or files where no package fits or a file fits too, since a shell takes only one kind."""
    releases = (f"onnxruntime=={version}" for version in published.versions("onnxruntime") if "=" in typed)
    words = _starting_with(typed, (*PACKAGES, *releases))
    if words and not any(path.name.startswith(typed) for path in Path().iterdir()):
        return words
    return files(context, parameter, typed)
