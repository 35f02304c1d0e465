"""Holds one model against releases, and finds the way out of each obstacle."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from msgspec import Struct

from opdocgen.base.ranges import version_order
from opdocgen.compatibility import Problem, Verdict
from opdocgen.compatibility.nodes import Diagnostic, NodeChecker, choices, likeness, outcome_with_values
from opdocgen.compatibility.remedies import Excess, Remedies, allowing_opset, exceeded_limits
from opdocgen.model.graph import Model, NodeSignature
from opdocgen.model.schema import OperatorKey, Schema, short_name


class _Group(Struct, frozen=True):
    """The nodes that fare the same under every release."""

    forms: list[NodeSignature]

    @property
    def form(self) -> NodeSignature:
        return self.forms[0]

    @property
    def nodes(self) -> list[str]:
        return [name for form in self.forms for name in form.nodes]


def _groups(model: Model) -> list[_Group]:
    alike: dict[object, list[NodeSignature]] = {}
    for form in model.forms:
        if form.nodes:
            alike.setdefault((likeness(form), choices(form)), []).append(form)
    return list(map(_Group, alike.values()))


def _problem(groups: Sequence[_Group], obstacle: Diagnostic, *hints: str, remedy: str | None = None) -> Problem:
    form = groups[0].form
    message = "; ".join(filter(None, [f"{short_name(*form.key)} {obstacle.cause}", obstacle.hint, *hints]))
    nodes = tuple(chain.from_iterable(group.nodes for group in groups))
    return Problem(obstacle.kind, form.domain, form.name, obstacle.subject, nodes, message, remedy)


class Check:
    """One model, with the published releases in which a way out is looked for."""

    def __init__(self, model: Model, published: Sequence[NodeChecker]) -> None:
        self._model = model
        self._groups = _groups(model)
        self._sizes = [len(group.nodes) for group in self._groups]
        self._published = published
        self._free_of: dict[object, list[NodeChecker]] = {}

    def _is_within_limit(self, domain: str | None, judge: NodeChecker) -> bool:
        return all(each.domain != domain for each in exceeded_limits(self._model, judge.release))

    def _is_free(self, form: NodeSignature, obstacle: Diagnostic, judge: NodeChecker) -> bool:
        """Tells whether the obstacle is gone in a release."""
        # A release that lacks the whole operator or its opset reports no attribute, but does not help either.
        problems = {(each.kind, each.subject) for each in outcome_with_values(judge, form).problems}
        is_met = (obstacle.kind, obstacle.subject) in problems or ("unknown-operator", None) in problems
        is_stopped_earlier = obstacle.kind in ("no-kernel", "attribute-value") and bool(problems)
        return not (is_met or is_stopped_earlier) and self._is_within_limit(form.domain, judge)

    def _loads(self, judge: NodeChecker) -> bool:
        is_past_a_limit = any(exceeded_limits(self._model, judge.release))
        return not (is_past_a_limit or any(outcome_with_values(judge, each.form).problems for each in self._groups))

    def _other_release(self, judge: NodeChecker, key: object, is_free: Callable[[NodeChecker], bool]) -> str:
        """Names the first later release in which an obstacle is gone, or else an earlier one that has none at all."""
        if key not in self._free_of:
            self._free_of[key] = list(filter(is_free, self._published))
        own, free = version_order(judge.release.version), self._free_of[key]
        if later := next((each for each in free if version_order(each.release.version) > own), None):
            return f"needs {later.point.version}"
        earlier = next(filter(self._loads, reversed(free)), None)
        return f"needs {earlier.point.version} or earlier" if earlier else ""

    def _of_limit(self, excess: Excess, judge: NodeChecker, remedies: Remedies) -> Problem:
        kind, cause = "ir-version", f"The model has IR version {excess.number}"
        if imported := excess.imported:
            who = f"The function {imported.function}" if imported.function else "The model"
            kind, cause = "opset", f"{who} imports opset {excess.number} of {excess.domain}"
        way_out = self._other_release(judge, excess.domain, partial(self._is_within_limit, excess.domain))
        message = "; ".join(filter(None, [cause, f"the limit is {excess.limit}", way_out]))
        return Problem(kind, excess.domain, None, str(excess.number), (), message, remedies.for_limit(excess))

    def _schemas(self, key: OperatorKey, judge: NodeChecker) -> list[Schema]:
        """Gives an operator's versions as the newest release has them, and as this one has the others."""
        versions = dict(judge.release.versions_by_operator.get(key, {}))
        versions |= self._published[-1].release.versions_by_operator.get(key, {}) if self._published else {}
        return [versions[number] for number in sorted(versions)]

    def _refusal(
        self, groups: Sequence[_Group], obstacle: Diagnostic, judge: NodeChecker, remedies: Remedies
    ) -> Problem:
        form = groups[0].form
        schemas = self._schemas(form.key, judge)
        opset = allowing_opset(form, obstacle, schemas)
        key = form, obstacle.kind, obstacle.subject
        way_out = self._other_release(judge, key, partial(self._is_free, form, obstacle))
        remedy = remedies.for_nodes([each for group in groups for each in group.forms], obstacle, schemas)
        return _problem(groups, obstacle, f"opset {opset} allows it" if opset else "", way_out, remedy=remedy)

    def _meeting(self, obstacles: Sequence[Sequence[Diagnostic]]) -> list[tuple[list[_Group], Diagnostic]]:
        """Takes the obstacles of each group, and joins the groups of one operator that meet the same one."""
        meeting: dict[tuple[OperatorKey, Diagnostic], list[_Group]] = {}
        for group, own in zip(self._groups, obstacles, strict=True):
            for obstacle in own:
                meeting.setdefault((group.form.key, obstacle), []).append(group)
        return [(groups, obstacle) for (_, obstacle), groups in meeting.items()]

    def _remarks(self, obstacles: Sequence[Sequence[Diagnostic]]) -> tuple[Problem, ...]:
        return tuple(_problem(*each) for each in self._meeting(obstacles))

    def verdict(self, judge: NodeChecker) -> Verdict:
        """Collects all that stands in the way in one release: its limits, and then the nodes."""
        release = judge.release
        remedies = Remedies(self._model, [group.form for group in self._groups], judge)
        problems = [self._of_limit(each, judge, remedies) for each in exceeded_limits(self._model, release)]
        outcomes = [outcome_with_values(judge, group.form) for group in self._groups]
        for groups, obstacle in self._meeting([each.problems for each in outcomes]):
            problems.append(self._refusal(groups, obstacle, judge, remedies))
        unchecked = list(self._remarks([each.unchecked for each in outcomes]))
        if release.limits.ir_version is None:
            unchecked.append(Problem("not-saved", None, None, None, (), "The snapshot lacks the release's limits"))
        sizes = list(zip(self._sizes, outcomes, strict=True))
        return Verdict(
            release=judge.point.version,
            loads=not problems,
            problems=tuple(problems),
            fallbacks=self._remarks([each.fallbacks for each in outcomes]),
            unchecked=tuple(unchecked),
            partial=self._remarks([each.partial for each in outcomes]),
            staying=sum(size for size, each in sizes if each.stays) if judge.provider else None,
            falling_back=sum(size for size, each in sizes if each.fallbacks) if judge.provider else None,
        )
