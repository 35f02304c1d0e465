"""Gathers the models and the releases that a user names, and holds each against each."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field, structs

from opdocgen.base import OpdocgenError, one_of
from opdocgen.base.files import expanded
from opdocgen.base.ranges import version_order
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility import FAILS, BatchResult, Compatibility, Problem, Verdict
from opdocgen.compatibility.nodes import Diagnostic, NodeChecker, RuntimeChecker, likeness
from opdocgen.compatibility.remedies import CAST, Excess, Remedies, allowing_opset, exceeded_limits, for_fallback
from opdocgen.compatibility.sessions import Inquiry, Sessions, ask_targets
from opdocgen.compatibility.targets import (
    RuntimeTarget,
    as_wheel_for,
    history,
    installed_point,
    libraries,
    named,
    own_releases,
    provider_of,
    unnamed,
    with_own,
)
from opdocgen.compatibility.values import choices, outcome_with_values
from opdocgen.model import PACKAGES, OperatorKey, Schema, short_name
from opdocgen.model.conditions import list_traits
from opdocgen.model.graph import Model, NodeSignature
from opdocgen.model.providers import provider_spellings, short_provider
from opdocgen.model.release import Release
from opdocgen.sources import Loader
from opdocgen.sources.models import read_models, read_optimized
from opdocgen.sources.specs import INSTALLED


class _Group(Struct, frozen=True):
    """The nodes that fare the same under every release."""

    signatures: list[NodeSignature]

    @property
    def signature(self) -> NodeSignature:
        return self.signatures[0]

    @property
    def nodes(self) -> list[str]:
        return [name for signature in self.signatures for name in signature.nodes]


def _groups(model: Model) -> list[_Group]:
    alike: dict[object, list[NodeSignature]] = {}
    for signature in model.signatures:
        if signature.nodes:
            alike.setdefault((likeness(signature), choices(signature), list_traits(signature)), []).append(signature)
    return list(map(_Group, alike.values()))


def _problem(groups: Sequence[_Group], diagnostic: Diagnostic, *hints: str, remedy: str | None = None) -> Problem:
    signature = groups[0].signature
    message = "; ".join(filter(None, [f"{short_name(*signature.key)} {diagnostic.cause}", diagnostic.hint, *hints]))
    nodes = tuple(chain.from_iterable(group.nodes for group in groups))
    return Problem(diagnostic.kind, signature.domain, signature.name, diagnostic.subject, nodes, message, remedy)


class Check:
    """One model, with the published releases in which a remedy is looked for."""

    def __init__(self, model: Model, published: Sequence[NodeChecker]) -> None:
        self._model = model
        self._groups = _groups(model)
        self._sizes = [len(group.nodes) for group in self._groups]
        self._published = published
        self._free_of: dict[object, list[NodeChecker]] = {}

    def _is_within_limit(self, domain: str | None, checker: NodeChecker) -> bool:
        return all(each.domain != domain for each in exceeded_limits(self._model, checker.release))

    def _is_free(self, signature: NodeSignature, diagnostic: Diagnostic, checker: NodeChecker) -> bool:
        """Tells whether the diagnostic is gone in a release."""
        # A release that lacks the whole operator or its opset reports no attribute, but does not help either.
        problems = {(each.kind, each.subject) for each in outcome_with_values(checker, signature).problems}
        is_met = (diagnostic.kind, diagnostic.subject) in problems or ("unknown-operator", None) in problems
        is_stopped_earlier = diagnostic.kind in ("no-kernel", "attribute-value") and bool(problems)
        return not (is_met or is_stopped_earlier) and self._is_within_limit(signature.domain, checker)

    def _loads(self, checker: NodeChecker) -> bool:
        is_past_a_limit = any(exceeded_limits(self._model, checker.release))
        return not (
            is_past_a_limit or any(outcome_with_values(checker, each.signature).problems for each in self._groups)
        )

    def _other_release(self, checker: NodeChecker, key: object, is_free: Callable[[NodeChecker], bool]) -> str:
        """Names the first later release in which a diagnostic is gone, or else an earlier one that has none at all."""
        if key not in self._free_of:
            self._free_of[key] = list(filter(is_free, self._published))
        own, free = version_order(checker.release.version), self._free_of[key]
        if later := next((each for each in free if version_order(each.release.version) > own), None):
            return f"needs {later.release_set.version}"
        earlier = next(filter(self._loads, reversed(free)), None)
        return f"needs {earlier.release_set.version} or earlier" if earlier else ""

    def _of_limit(self, excess: Excess, checker: NodeChecker, remedies: Remedies) -> Problem:
        kind, cause = "ir-version", f"The model has IR version {excess.number}"
        if imported := excess.imported:
            who = f"The function {imported.function}" if imported.function else "The model"
            kind, cause = "opset", f"{who} imports opset {excess.number} of {excess.domain}"
        way_out = self._other_release(checker, excess.domain, partial(self._is_within_limit, excess.domain))
        message = "; ".join(filter(None, [cause, f"the limit is {excess.limit}", way_out]))
        return Problem(kind, excess.domain, None, str(excess.number), (), message, remedies.for_limit(excess))

    def _schemas(self, key: OperatorKey, checker: NodeChecker) -> list[Schema]:
        """Gives an operator's versions as the newest release has them, and as this one has the others."""
        versions = dict(checker.release.versions_by_operator.get(key, {}))
        versions |= self._published[-1].release.versions_by_operator.get(key, {}) if self._published else {}
        return [versions[number] for number in sorted(versions)]

    def _refusal(
        self, groups: Sequence[_Group], diagnostic: Diagnostic, checker: NodeChecker, remedies: Remedies
    ) -> Problem:
        signature = groups[0].signature
        schemas = self._schemas(signature.key, checker)
        opset = allowing_opset(signature, diagnostic, schemas)
        key = signature, diagnostic.kind, diagnostic.subject
        way_out = self._other_release(checker, key, partial(self._is_free, signature, diagnostic))
        remedy = remedies.for_nodes([each for group in groups for each in group.signatures], diagnostic, schemas)
        return _problem(groups, diagnostic, f"opset {opset} allows it" if opset else "", way_out, remedy=remedy)

    def _meeting(self, diagnostics: Sequence[Sequence[Diagnostic]]) -> list[tuple[list[_Group], Diagnostic]]:
        """Takes the diagnostics of each group, and joins the groups of one operator that meet the same one."""
        meeting: dict[tuple[OperatorKey, Diagnostic], list[_Group]] = {}
        for group, own in zip(self._groups, diagnostics, strict=True):
            for diagnostic in own:
                meeting.setdefault((group.signature.key, diagnostic), []).append(group)
        return [(groups, diagnostic) for (_, diagnostic), groups in meeting.items()]

    def _remarks(self, diagnostics: Sequence[Sequence[Diagnostic]]) -> tuple[Problem, ...]:
        return tuple(_problem(*each) for each in self._meeting(diagnostics))

    def verdict(self, checker: NodeChecker) -> Verdict:
        """Collects all that stands in the way in one release: its limits, and then the nodes."""
        release = checker.release
        remedies = Remedies(self._model, [group.signature for group in self._groups], checker)
        problems = [self._of_limit(each, checker, remedies) for each in exceeded_limits(self._model, release)]
        outcomes = [outcome_with_values(checker, group.signature) for group in self._groups]
        for groups, diagnostic in self._meeting([each.problems for each in outcomes]):
            problems.append(self._refusal(groups, diagnostic, checker, remedies))
        unchecked = list(self._remarks([each.unchecked for each in outcomes]))
        if release.limits.ir_version is None and checker.release_set.runtime:
            unchecked.append(Problem("not-saved", None, None, None, (), "The snapshot lacks the release's limits"))
        sizes = list(zip(self._sizes, outcomes, strict=True))
        return Verdict(
            release=checker.release_set.version,
            loads=not problems,
            problems=tuple(problems),
            fallbacks=tuple(
                _problem(groups, diagnostic, remedy=for_fallback(groups[0].signature.key))
                for groups, diagnostic in self._meeting([each.fallbacks for each in outcomes])
            ),
            unchecked=tuple(unchecked),
            partial=self._remarks([each.partial for each in outcomes]),
            staying=sum(size for size, each in sizes if each.stays) if checker.provider else None,
            falling_back=sum(size for size, each in sizes if each.fallbacks) if checker.provider else None,
        )


IN_MEMORY = "<model>"
_NO_FOLDER = Problem(
    "session", None, None, None, (), "no session was asked, since only an .onnx file can be loaded with external data"
)


class Serializable(Protocol):
    """An `onnx.ModelProto`. onnx itself is imported only in a child process."""

    def SerializeToString(self) -> bytes: ...


class Question(Struct, frozen=True):
    """What the options of `compat` say."""

    against: Sequence[str] = ()
    provider: str | None = None
    python: str | None = None
    sources: Sequence[str] = ()
    confirm: bool = True
    loader: Loader = field(default_factory=Loader)
    """What reads the sources, and may have read them already."""


def _result(path: Path, verdicts: Sequence[Verdict]) -> Compatibility:
    return Compatibility(str(path), next((each.release for each in verdicts if each.loads), None), tuple(verdicts))


def _predictions(
    model: Model, optimized: Model | None, checkers: Sequence[NodeChecker], known: Sequence[NodeChecker]
) -> list[Verdict]:
    """The problems are those of the user's own nodes, but a provider is offered what the optimizer leaves."""
    verdicts = list(map(Check(model, known).verdict, checkers))
    if optimized is None:
        return verdicts
    return [
        replace(
            own, fallbacks=left.fallbacks, partial=left.partial, staying=left.staying, falling_back=left.falling_back
        )
        for own, left in zip(verdicts, map(Check(optimized, ()).verdict, checkers), strict=True)
    ]


def _on_loading(predicted: Verdict) -> Verdict:
    """Keeps what a session can confirm, which only loads the model."""
    problems = tuple(each for each in predicted.problems if each.kind != FAILS)
    return replace(predicted, loads=not problems, problems=problems)


def _on_running(loading: Verdict, predicted: Verdict) -> Verdict:
    failures = tuple(each for each in predicted.problems if each.kind == FAILS)
    if not failures:
        return loading
    is_refused = loading.confirmed and not loading.loads
    return replace(loading, loads=False, problems=(*loading.problems, *failures), confirmed=is_refused)


class _Batch:
    """Holds some models that were read against the releases of one question."""

    def __init__(
        self,
        models: Mapping[Path, Model],
        question: Question,
        own: Sequence[Release],
        scratch: Path,
        *,
        has_folder: bool,
    ) -> None:
        self._models = models
        self._question = question
        self._own = own
        self._installed = installed_point(question.loader, question.python) if question.confirm else None
        self._known, self._targets = self._releases(models.values())
        named_points = [each.release_set for each in self._targets if each.is_named]
        self.provider = provider_of(question.provider, named_points, self._known)
        self._libraries, plugin = libraries(question.sources, question.python, question.loader, self.provider)
        self._sessions = Sessions(scratch, question.python, list(self._libraries), self.provider, plugin)
        self._loadable = {
            path: model
            for path, model in models.items()
            # A session looks for external data beside the file that it loads, so a copy will not do.
            if question.confirm and (not model.external_values or (has_folder and model.path == str(path)))
        }
        self._optimized: dict[str, Model] = {}
        self._inquiries: dict[Path, Inquiry] = {}
        if self.provider:
            self._narrow_to(self.provider)

    def _releases(self, models: Iterable[Model]) -> tuple[list[ReleaseSet], list[RuntimeTarget]]:
        """Gives the published releases, as far as the models need them, and the targets."""
        question = self._question
        known = history({CAST, *(signature.name for model in models for signature in model.signatures)})
        targets = named(question.against, known, question.python, question.provider, self._installed)
        targets = targets or unnamed(known, self._installed)
        return (
            [with_own(self._own, each) for each in known],
            [structs.replace(each, release_set=with_own(self._own, each.release_set)) for each in targets],
        )

    def _narrow_to(self, provider: str) -> None:
        """Reads what the basic optimization leaves, and keeps the releases that have a build for the provider."""
        self._sessions.ask(INSTALLED, list(self._loadable.values()))
        copies = {model.path: self._sessions.optimized_copy(model) for model in self._loadable.values()}
        self._optimized = read_optimized({path: copy for path, copy in copies.items() if copy.is_file()})
        known, targets = self._releases([*self._models.values(), *self._optimized.values()])
        self._known = [as_wheel_for(provider, each) for each in known if provider in each.kernel_sets]
        self._targets = [
            # Only the installed build may have the provider, so nothing is downloaded.
            RuntimeTarget(as_wheel_for(provider, each.release_set), is_installed=each.is_installed)
            for each in targets
            if provider in each.release_set.kernel_sets
        ]

    def _inquire(self, predicted: Mapping[Path, list[Verdict]]) -> dict[Path, Inquiry]:
        """Puts the models to each session that can stand for a target, and to the installed one for the others."""
        assert self._installed
        names = {schema.name for each in self._own for schema in each.schemas}
        names -= {schema.name for each in self._libraries.values() for schema in each.schemas}
        inquiries = {
            path: Inquiry(path, model, list(map(_on_loading, predicted[path])), names)
            for path, model in self._loadable.items()
        }
        if not self.provider:
            ask_targets(list(inquiries.values()), self._targets, self._sessions)
        if self.provider or any(each.is_named and not each.runtime for each in self._targets):
            on_cpu = NodeChecker(with_own(self._own, self._installed), None)
            answers = self._sessions.ask(INSTALLED, list(self._loadable.values()))
            for inquiry, answer in zip(inquiries.values(), answers, strict=True):
                inquiry.note_stand_in(_on_loading(Check(inquiry.model, ()).verdict(on_cpu)), answer, self._targets)
        return inquiries

    def verdicts(self) -> dict[Path, list[Verdict] | OpdocgenError]:
        checkers = {
            each: NodeChecker(each, self.provider) for each in (*self._known, *(t.release_set for t in self._targets))
        }
        chosen, known = [checkers[each.release_set] for each in self._targets], [checkers[each] for each in self._known]
        predicted = {
            path: _predictions(model, self._optimized.get(model.path), chosen, known)
            for path, model in self._models.items()
        }
        found: dict[Path, list[Verdict] | OpdocgenError] = dict(predicted)
        if self._question.confirm:
            for path in predicted.keys() - self._loadable.keys():
                found[path] = [replace(each, unchecked=(*each.unchecked, _NO_FOLDER)) for each in predicted[path]]
            self._inquiries = self._inquire(predicted)
            for path, inquiry in self._inquiries.items():
                loading = inquiry.verdicts(self._targets, self.provider)
                found[path] = inquiry.error or list(map(_on_running, loading, predicted[path]))
        return found

    def count_basis(self, path: Path) -> str:
        if path in self._inquiries and self._inquiries[path].has_assignment:
            return "as a session assigned them"
        is_optimized = self._models[path].path in self._optimized
        return f"a prediction, {'after the basic' if is_optimized else 'before any'} optimization"


def _standalone(question: Question, own: Sequence[Release]) -> RuntimeChecker | None:
    """Finds the runtime that `provider` names. With nothing named, a runtime among the sources is what is meant."""
    builds = {name: build for release in own for build in release.builds for name in build.runtimes}
    given = (question.provider or "").strip().casefold()
    chosen = [name for name in builds if given in map(str.casefold, provider_spellings(name))]
    if not (question.provider or question.against):
        chosen = list(builds)
    if not chosen:
        return None
    if chosen[1:]:
        raise OpdocgenError(
            f"the sources have several runtimes; name {one_of(list(map(short_provider, chosen)))} with --provider"
        )
    if question.against:
        raise OpdocgenError(
            f"{short_provider(chosen[0])} is a runtime of its own, and in no onnxruntime; drop --against"
        )
    catalog = question.loader.load([*PACKAGES, *question.sources], question.python)
    tables = [each for each in catalog.releases if chosen[0] in each.providers and each.package not in PACKAGES]
    definitions = Release(builds[chosen[0]].name, schemas=tuple(catalog.schemas))
    return RuntimeChecker(ReleaseSet([definitions, *tables]), chosen[0])


def check_models(paths: Sequence[Path], question: Question, *, has_folder: bool = True) -> BatchResult:
    """Holds each model against the named releases or, with none named, against all published ones."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as scratch:
        read = read_models(paths, Path(scratch))
        models = {path: each for path, each in read.items() if isinstance(each, Model)}
        own = own_releases(question.sources, question.python, question.loader)
        if runtime := _standalone(question, own):
            found = read | {path: [Check(model, ()).verdict(runtime)] for path, model in models.items()}
            provider, bases = runtime.provider, {}
        else:
            batch = _Batch(models, question, own, Path(scratch), has_folder=has_folder)
            found = read | batch.verdicts()
            provider, bases = batch.provider, {str(path): batch.count_basis(path) for path in models}
    results = [_result(path, each) for path, each in found.items() if isinstance(each, list)]
    errors = {str(path): each for path, each in found.items() if isinstance(each, OpdocgenError)}
    return BatchResult(results, errors, provider, bases, bool(runtime))


def check_model(path: Path, question: Question) -> Compatibility:
    report = check_models([path], question)
    if report.errors:
        raise report.errors[str(path)]
    return report.results[0]


def _check_in_memory(content: bytes, question: Question) -> Compatibility:
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(content)
        report = check_models([path], question, has_folder=False)
    if error := report.errors.get(str(path)):
        raise OpdocgenError(str(error).replace(str(path), IN_MEMORY))
    return Compatibility(IN_MEMORY, report.results[0].oldest, report.results[0].releases)


def compat(
    model: str | os.PathLike[str] | bytes | Serializable,
    *,
    against: str | Iterable[str] = (),
    provider: str | None = None,
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    confirm: bool = True,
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
