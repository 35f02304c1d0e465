"""Holds one model against releases, and finds a remedy for each diagnostic."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from msgspec import Struct

from opdocgen.base.ranges import version_order
from opdocgen.compatibility import Problem, Verdict
from opdocgen.compatibility.nodes import Diagnostic, NodeChecker, choices, likeness, outcome_with_values
from opdocgen.compatibility.remedies import Excess, Remedies, allowing_opset, exceeded_limits
from opdocgen.model import OperatorKey, Schema, short_name
from opdocgen.model.graph import Model, NodeSignature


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
            alike.setdefault((likeness(signature), choices(signature)), []).append(signature)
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
            return f"needs {later.point.version}"
        earlier = next(filter(self._loads, reversed(free)), None)
        return f"needs {earlier.point.version} or earlier" if earlier else ""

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
        if release.limits.ir_version is None:
            unchecked.append(Problem("not-saved", None, None, None, (), "The snapshot lacks the release's limits"))
        sizes = list(zip(self._sizes, outcomes, strict=True))
        return Verdict(
            release=checker.point.version,
            loads=not problems,
            problems=tuple(problems),
            fallbacks=self._remarks([each.fallbacks for each in outcomes]),
            unchecked=tuple(unchecked),
            partial=self._remarks([each.partial for each in outcomes]),
            staying=sum(size for size, each in sizes if each.stays) if checker.provider else None,
            falling_back=sum(size for size, each in sizes if each.fallbacks) if checker.provider else None,
        )
