"""Holds one model against releases, and finds the way out of each obstacle."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct

from opdocgen.analysis.compat.results import Problem, Verdict
from opdocgen.analysis.runtimes.judging import Judge, likeness
from opdocgen.analysis.runtimes.signatures import Obstacle
from opdocgen.base.versions import version_order
from opdocgen.catalog.model import Form, Model
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import OperatorKey, short_name


class _Group(Struct, frozen=True):
    """The nodes that fare the same under every release."""

    form: Form
    nodes: tuple[str, ...]


def _groups(model: Model) -> list[_Group]:
    alike: dict[object, list[Form]] = {}
    for form in model.forms:
        if form.nodes:
            alike.setdefault(likeness(form), []).append(form)
    return [_Group(forms[0], tuple(name for form in forms for name in form.nodes)) for forms in alike.values()]


def _exceeded_limits(model: Model, release: Release) -> Iterator[tuple[str | None, Obstacle]]:
    """Gives each limit that the model is past, with its domain. An import counts even if no node uses it."""
    newest = release.limits.ir_version
    if newest and model.ir_version > newest:
        cause = f"has IR version {model.ir_version}"
        yield None, Obstacle("ir-version", str(model.ir_version), cause, f"{release.version} loads up to {newest}")
    for domain, opset in model.opsets.items():
        # A runtime that names its limits takes any opset of another domain, even one past its newest schema.
        newest = release.limits.opsets.get(domain) if release.limits.opsets else release.newest_loadable_opset(domain)
        if newest and opset > newest:
            cause = f"imports opset {opset} of {domain}"
            yield domain, Obstacle("opset", str(opset), cause, f"{release.version} loads up to {newest}")


def _message(who: str, obstacle: Obstacle, way_out: str) -> str:
    return "; ".join(filter(None, [f"{who} {obstacle.cause}", obstacle.hint, way_out]))


class Check:
    """One model, with the published releases in which a way out is looked for."""

    def __init__(self, model: Model, published: Sequence[Judge]) -> None:
        self._model = model
        self._groups = _groups(model)
        self._published = published
        self._free_of: dict[object, list[str]] = {}

    def _is_free(self, judge: Judge, domain: str | None, form: Form | None, obstacle: Obstacle) -> bool:
        """Tells whether the obstacle is gone in a release. With no form, it is a limit."""
        exceeded = {place for place, _ in _exceeded_limits(self._model, judge.release)}
        if form is None:
            return domain not in exceeded
        # A release that lacks the whole operator or its opset reports no attribute, but does not help either.
        problems = {(each.kind, each.subject) for each in judge.outcome(form).problems}
        is_met = (obstacle.kind, obstacle.subject) in problems or ("unknown-operator", None) in problems
        is_still_without_kernel = obstacle.kind == "no-kernel" and bool(problems)
        return not (is_met or is_still_without_kernel or domain in exceeded)

    def _other_release(self, release: Release, domain: str | None, form: Form | None, obstacle: Obstacle) -> str:
        """Names the nearest release in which the obstacle is gone, and prefers a later one."""
        key = domain, form, obstacle.kind, obstacle.subject
        if key not in self._free_of:
            free = [judge for judge in self._published if self._is_free(judge, domain, form, obstacle)]
            self._free_of[key] = [judge.point.version for judge in free]
        own = version_order(release.version)
        if later := [name for name in self._free_of[key] if version_order(name) > own]:
            return f"needs {later[0]}"
        earlier = [name for name in self._free_of[key] if version_order(name) < own]
        return f"works in {earlier[-1]}" if earlier else ""

    def _of_nodes(self, obstacles: Sequence[Sequence[Obstacle]], refusing: Release | None = None) -> list[Problem]:
        """Takes the obstacles of each group, and joins the groups of one operator that meet the same one.

        If they make a release refuse the model, each message also names one that would not.
        """
        meeting: dict[tuple[OperatorKey, Obstacle], list[_Group]] = {}
        for group, own in zip(self._groups, obstacles, strict=True):
            for obstacle in own:
                meeting.setdefault((group.form.key, obstacle), []).append(group)
        problems = []
        for (key, obstacle), groups in meeting.items():
            form = groups[0].form
            way_out = self._other_release(refusing, form.domain, form, obstacle) if refusing else ""
            message = _message(short_name(*key), obstacle, way_out)
            nodes = tuple(chain.from_iterable(group.nodes for group in groups))
            problems.append(Problem(obstacle.kind, form.domain, form.name, obstacle.subject, nodes, message))
        return problems

    def verdict(self, judge: Judge) -> Verdict:
        """Collects all that stands in the way in one release: its limits first, and then the nodes."""
        release = judge.release
        problems = []
        for domain, obstacle in _exceeded_limits(self._model, release):
            message = _message("The model", obstacle, self._other_release(release, domain, None, obstacle))
            problems.append(Problem(obstacle.kind, domain, None, obstacle.subject, (), message))
        outcomes = [judge.outcome(group.form) for group in self._groups]
        problems += self._of_nodes([each.problems for each in outcomes], refusing=release)
        unchecked = self._of_nodes([each.unchecked for each in outcomes])
        if release.limits.ir_version is None:
            unchecked.append(Problem("not-saved", None, None, None, (), "The snapshot lacks the release's limits"))
        fallbacks = self._of_nodes([each.fallbacks for each in outcomes])
        partial = self._of_nodes([each.partial for each in outcomes])
        sizes = [(len(group.nodes), outcome) for group, outcome in zip(self._groups, outcomes, strict=True)]
        return Verdict(
            release=judge.point.version,
            loads=not problems,
            problems=tuple(problems),
            fallbacks=tuple(fallbacks),
            unchecked=tuple(unchecked),
            partial=tuple(partial),
            staying=sum(size for size, each in sizes if each.stays) if judge.provider else None,
            falling_back=sum(size for size, each in sizes if each.fallbacks) if judge.provider else None,
        )
