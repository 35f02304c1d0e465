"""Gathers the models and the releases that a user names, and has each held against each."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from opdocgen.analysis.compat.against import history, named, provider_of, with_provider
from opdocgen.analysis.compat.own_sources import own_releases, with_own
from opdocgen.analysis.compat.results import Compatibility
from opdocgen.analysis.compat.verdicts import Check
from opdocgen.analysis.runtimes.judging import Judge
from opdocgen.base.paths import expanded
from opdocgen.sources.models.nodes import read_models


class Report(Struct, frozen=True):
    """The answers for some models."""

    results: list[Compatibility]
    provider: str | None
    """The full name of the one that is tried before the CPU."""


def check_models(
    paths: Iterable[str | os.PathLike[str]],
    against: Sequence[str],
    provider: str | None,
    python: str | None = None,
    sources: Sequence[str] = (),
) -> Report:
    """Holds each model against the named releases or, with none named, against all published ones."""
    models = read_models([Path(expanded(path)) for path in paths])
    known = history({form.name for model in models for form in model.forms})
    chosen = named(against, known, python)
    if own := own_releases(sources, python):
        known, chosen = with_own(own, known), with_own(own, chosen)
    provider = provider_of(provider, chosen, known)
    if provider:
        known, chosen = with_provider(provider, known), with_provider(provider, chosen)
    published = [Judge(each, provider) for each in known]
    judges = [Judge(each, provider) for each in chosen] or published
    results = []
    for model in models:
        check = Check(model, published)
        verdicts = tuple(map(check.verdict, judges))
        oldest = next((each.release for each in verdicts if each.loads), None)
        results.append(Compatibility(model.path, oldest, verdicts))
    return Report(results, provider)


def compat(
    model: str | os.PathLike[str],
    *,
    against: str | Iterable[str] = (),
    provider: str | None = None,
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
) -> Compatibility:
    """Tells which releases of onnxruntime can load a model. The arguments mean what the options of `compat` do."""
    releases = [against] if isinstance(against, str) else list(map(str, against))
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    specs = [os.fspath(each) for each in given]
    [result] = check_models([model], releases, provider, sources=specs).results
    return result
