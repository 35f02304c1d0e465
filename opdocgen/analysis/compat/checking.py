"""Gathers the models and the releases that a user names, and has each held against each."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from opdocgen.analysis.compat.against import history, named, provider_of, with_provider
from opdocgen.analysis.compat.own_sources import own_releases, with_own
from opdocgen.analysis.compat.remedies import CAST
from opdocgen.analysis.compat.results import Compatibility, Verdict
from opdocgen.analysis.compat.verdicts import Check
from opdocgen.analysis.runtimes.judging import Judge
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.paths import expanded
from opdocgen.catalog.model import Model
from opdocgen.sources import Loader
from opdocgen.sources.models.nodes import read_models

IN_MEMORY = "<model>"


class Serializable(Protocol):
    """An `onnx.ModelProto`. onnx itself is imported only in a child process."""

    def SerializeToString(self) -> bytes: ...


class Question(Struct, frozen=True):
    """What the options of `compat` say."""

    against: Sequence[str] = ()
    provider: str | None = None
    python: str | None = None
    sources: Sequence[str] = ()
    confirm: bool = False
    loader: Loader = field(default_factory=Loader)
    """What reads the sources, and may have read them already."""


class Report(Struct, frozen=True):
    """The answers for some models."""

    results: list[Compatibility]
    errors: dict[str, OpdocgenError]
    """Why each of the other files has no result."""
    provider: str | None
    """The full name of the one that is tried before the CPU."""


def _result(path: Path, verdicts: Sequence[Verdict]) -> Compatibility:
    return Compatibility(str(path), next((each.release for each in verdicts if each.loads), None), tuple(verdicts))


def _report(models: Mapping[Path, Model | OpdocgenError], question: Question) -> Report:
    used = {form.name for model in models.values() if isinstance(model, Model) for form in model.forms}
    known = history({*used, CAST})
    releases = named(question.against, known, question.python, question.provider)
    chosen = [each.point for each in releases]
    if own := own_releases(question.sources, question.python, question.loader):
        known, chosen = with_own(own, known), with_own(own, chosen)
    provider = provider_of(question.provider, chosen, known)
    if provider:
        known, chosen = with_provider(provider, known), with_provider(provider, chosen)
    published = [Judge(each, provider) for each in known]
    judges = [Judge(each, provider) for each in chosen] or published
    verdicts: dict[Path, list[Verdict] | OpdocgenError] = {}
    for path, model in models.items():
        if isinstance(model, Model):
            check = Check(model, published)
            verdicts[path] = [check.verdict(judge) for judge in judges]
        else:
            verdicts[path] = model
    if question.confirm:
        from opdocgen.analysis.compat import confirming  # slow to import, and most runs install nothing

        confirming.check_confirmable(releases, provider)
        confirming.confirm(verdicts, releases, question.sources, question.python)
    results = [_result(path, each) for path, each in verdicts.items() if isinstance(each, list)]
    errors = {str(path): each for path, each in verdicts.items() if isinstance(each, OpdocgenError)}
    return Report(results, errors, provider)


def check_models(paths: Sequence[Path], question: Question) -> Report:
    """Holds each model against the named releases or, with none named, against all published ones."""
    return _report(read_models(paths), question)


def check_model(path: Path, question: Question) -> Compatibility:
    report = check_models([path], question)
    if report.errors:
        raise report.errors[str(path)]
    return report.results[0]


def _without_folder(model: Model, question: Question) -> Model:
    """Nothing says where the external data of a model in memory is."""
    flaws = [replace(each, key="external-unseen") if each.key == "external-missing" else each for each in model.flaws]
    if question.confirm and tuple(flaws) != model.flaws:
        raise OpdocgenError("a model in memory cannot be confirmed while it has external data; give its path")
    return replace(model, flaws=tuple(flaws))


def _check_in_memory(content: bytes, question: Question) -> Compatibility:
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(content)
        model = read_models([path])[path]
        report = _report({path: _without_folder(model, question) if isinstance(model, Model) else model}, question)
    if error := report.errors.get(str(path)):
        raise OpdocgenError(str(error).replace(str(path), IN_MEMORY))
    return Compatibility(IN_MEMORY, report.results[0].oldest, report.results[0].releases)


def compat(
    model: str | os.PathLike[str] | bytes | Serializable,
    *,
    against: str | Iterable[str] = (),
    provider: str | None = None,
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    confirm: bool = False,
) -> Compatibility:
    """Tells which releases of onnxruntime can load a model, which is a path, an `onnx.ModelProto` or its bytes.

    The other arguments mean what the options of `compat` do.
    """
    releases = [against] if isinstance(against, str) else list(map(str, against))
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    question = Question(releases, provider, sources=[os.fspath(each) for each in given], confirm=confirm)
    if isinstance(model, bytes | bytearray | memoryview):
        return _check_in_memory(bytes(model), question)
    if not isinstance(model, str | os.PathLike):
        if not hasattr(model, "SerializeToString"):
            raise OpdocgenError(f"a {type(model).__name__} is no model; give a path, an onnx.ModelProto or its bytes")
        return _check_in_memory(model.SerializeToString(), question)
    return check_model(Path(expanded(model)), question)
