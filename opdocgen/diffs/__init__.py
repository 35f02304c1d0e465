"""The steps of a diff, from each opset or release to the next, and their output."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from opdocgen.base import OpdocgenError, all_of, counted, log, unknown
from opdocgen.changes import Change, Entry, Step
from opdocgen.changes.releases import ReleaseSet, sides
from opdocgen.changes.report import Texts, report
from opdocgen.changes.schemas import between_opsets
from opdocgen.changes.wording import message, values
from opdocgen.diffs.gate import is_version
from opdocgen.diffs.impact import Losses, ModelImpact, moved_limits
from opdocgen.history.published import other_wheels
from opdocgen.history.support import operator_support
from opdocgen.history.upgrades import between_releases
from opdocgen.model import DEFAULT_DOMAIN, PACKAGES, OperatorKey, short_name
from opdocgen.model.catalog import Catalog
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.merging import merge, with_releases
from opdocgen.model.providers import PROVIDERS, provider_order, short_provider
from opdocgen.model.release import Release, first_runtime
from opdocgen.selection import Selection, check_opset, nothing_selected, operators_across
from opdocgen.sources import load
from opdocgen.sources.models import ModelUsage, read_moves
from opdocgen.text import Block, Section, paragraph


def _compared_domain(catalog: Catalog, selection: Selection) -> str:
    """Gives the first domain that is named, or else that of the first selected operator."""
    if selection.domains:
        return selection.domains[0]
    matching = replace(selection, opsets={}).matching(catalog)
    return matching[0].domain if matching else DEFAULT_DOMAIN


def _from_the_models_opset(opsets: Sequence[int], model: ModelUsage, domain: str) -> Sequence[int]:
    own = model.opsets.get(domain)
    if len(opsets) == 1:
        if own is None:
            raise OpdocgenError(f"{model.name} imports no opset of {domain}; name the opset to start from too")
        return [own, *opsets]
    if own is None or own == opsets[0]:
        return opsets
    # The nodes were written for the model's own opset, and cannot be held against the changes from any other.
    log.warning("%s is at opset %d, not %d, so the diff starts there", model.name, own, opsets[0])
    return [own, *opsets[1:]]


def _to_do(catalog: Catalog, selection: Selection, tables: Sequence[KernelSet], old: int, new: int) -> Step:
    """Gives what a backend must do for an opset: the changes of what it supports, and the kernels that it lacks."""
    [table, *_], entries = tables, []
    operators = operators_across(catalog, replace(selection, provider=None), [old, new])
    changed = {entry.operator.key: entry for entry in between_opsets(operators, old, new).entries}
    for operator in operators:
        supports = list(filter(None, (operator_support(each, operator) for each in tables)))
        if not supports:
            continue
        ran, runs = (any(each.runs_at(opset) for each in supports) for opset in (old, new))
        was_usable, is_usable = (supports[0].is_counted_at(opset) for opset in (old, new))
        entry, schema = changed.get(operator.key), operator.at(new)
        if schema and is_usable and not runs and (ran or not was_usable):
            kind = "kernel-missing" if ran else "kernel-needed"
            lack = Change(kind, table.provider, role=short_provider(table.provider), remark=table.label)
            entry = entry or Entry(operator, schema.version, schema.version, ())
            entries.append(replace(entry, changes=(lack, *entry.changes) if ran else (lack,)))
        elif entry and (ran or runs):
            entries.append(entry)
    return Step(old, new, tuple(entries))


def opset_steps(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list[Step]:
    """Gives the step from each opset to the next. With a model, a lone opset is reached from the model's own."""
    checked = selection.checked(catalog)
    if checked.model:
        opsets = _from_the_models_opset(opsets, checked.model, _compared_domain(catalog, checked))
    tables = [each for each in kernel_sets(catalog.releases) if each.provider == checked.provider]
    if tables and not (checked.model or any(each.known_provider for each in tables)):
        return [_to_do(catalog, checked, tables, old, new) for old, new in pairwise(opsets)]
    operators = operators_across(catalog, checked, opsets)
    steps = [between_opsets(operators, old, new) for old, new in pairwise(opsets)]
    if not checked.model:
        return steps
    domains = list(dict.fromkeys(operator.domain for operator in operators))
    model, moved = read_moves(checked.model.path, domains, opsets)
    checker, losses = ModelImpact(model), Losses(moved, catalog, checked.provider, checked.history)
    return [checker.between_opsets(losses.added_to(step, operators), catalog) for step in steps]


def _with_definitions(catalogs: Sequence[Catalog], definitions: Callable[[], Catalog]) -> Sequence[Catalog]:
    """A typed kernel may be for an operator that no point defines. All points then get the same schemas of it."""
    releases = [release for catalog in catalogs for release in catalog.releases if release.package not in PACKAGES]
    wanted = {key for release in releases for build in release.builds for key in build.kernels_by_operator}
    wanted -= {operator.key for catalog in catalogs for operator in catalog.operators}
    if not wanted:
        return catalogs
    known = definitions()
    for key in sorted(wanted - {operator.key for operator in known.operators}):
        fix = "name the source that defines it with --source"
        raise unknown("operator", short_name(*key), (each.short_name for each in known.operators), fix)
    lent = Release("definitions", schemas=tuple(schema for schema in known.schemas if schema.key in wanted))
    return [merge([*catalog.releases, lent]) for catalog in catalogs]


def _kernel_sets(side: ReleaseSet, catalog: Catalog, with_history: bool) -> dict[str, list[KernelSet]]:
    """The history supplies the providers that a release of onnxruntime does not list."""
    wheels = other_wheels(catalog) if with_history and side.runtime else []
    return ReleaseSet(wheels).kernel_sets | side.kernel_sets


def _other_builds(providers: Sequence[tuple[list[KernelSet], list[KernelSet]]], versions: tuple[str, str]) -> str:
    """Names the providers whose packages have no release with the number of a point."""
    parts = []
    for [old, *_], [new, *_] in providers:
        if old.known_provider and new.known_provider and (old.version, new.version) != versions:
            parts.append(f"{short_provider(new.provider)} from {old.version} to {new.version}")
    return f"By the releases of their own packages, this compares {all_of(parts)}." if parts else ""


def _step(names: Sequence[str], old: Catalog, new: Catalog, keys: set[OperatorKey], selection: Selection) -> Step:
    before, after = sides(old, new)
    with_history = selection.history and bool(selection.provider or any(map(is_version, names)))
    then, now = _kernel_sets(before, old, with_history), _kernel_sets(after, new, with_history)
    for name, known in zip(names, (then, now), strict=True):
        if selection.provider in PROVIDERS and selection.provider not in known and before.runtime and after.runtime:
            label = short_provider(selection.provider)
            raise OpdocgenError(f"no kernels of {label} are known for {name}; name a release that it serves")
    shared = sorted((each for each in now if each in then and selection.provider in (None, each)), key=provider_order)
    providers = [(then[each], now[each]) for each in shared]
    entries = between_releases(before, after, keys, selection.opsets, providers)
    remark = _other_builds(providers, (before.releases[0].version, after.releases[0].version)) if shared else ""
    return Step(names[0], names[1], (*_limit_entries(old, new, selection), *entries), remark if entries else "")


def _limit_entries(old: Catalog, new: Catalog, selection: Selection) -> list[Entry]:
    before, after = first_runtime(old.releases), first_runtime(new.releases)
    if not (before and after) or (selection.ops and not selection.model):
        return []
    domains = selection.model.opsets if selection.model else selection.domains or after.limits.opsets
    return list(moved_limits(before.limits, after.limits, domains))


def release_steps(
    points: Sequence[tuple[str, Catalog]], selection: Selection, definitions: Callable[[], Catalog]
) -> list[Step]:
    """Gives the step from each named catalog to the next, for the operators that match the selection in any."""
    catalogs = _with_definitions([catalog for _, catalog in points], definitions)
    if selection != Selection():
        selection = selection.checked(merge(release for catalog in catalogs for release in catalog.releases))
    for catalog in catalogs:
        for domain, opset in selection.opsets.items():
            was_cut_short = all(not each.scope.covers_version(domain, opset) for each in catalog.releases)
            if was_cut_short and domain in catalog.domains:
                check_opset(catalog, domain, opset)
    keys = {operator.key for catalog in catalogs for operator in selection.matching(catalog)}
    if not keys:
        raise nothing_selected()
    checker = ModelImpact(read_moves(selection.model.path, [], [])[0]) if selection.model else None
    steps = []
    for (old_name, old), (new_name, new) in pairwise(zip((name for name, _ in points), catalogs, strict=True)):
        step = _step((old_name, new_name), old, new, keys, selection)
        steps.append(checker.between_releases(step, old, new) if checker else step)
    return steps


@dataclass(frozen=True, slots=True)
class Difference:
    """One change of one operator."""

    domain: str
    operator: str
    """The operator's name."""
    old_version: int | None
    """The operator's version before the change, if it had one."""
    new_version: int | None
    """The operator's version after the change, if it has one."""
    kind: str
    """A stable id, such as `default-changed`."""
    level: str
    """`breaking`, `review` or `compatible`."""
    subject: str | None
    """The name of the attribute, parameter, constraint or provider that changed."""
    old: object
    """The value before the change."""
    new: object
    """The value after the change."""
    message: str
    """The change in words, which may differ between releases of opdocgen."""


def differences(step: Step) -> list[Difference]:
    found = []
    for entry in step.entries:
        for change in entry.changes:
            old, new = values(change)
            difference = Difference(
                domain=entry.operator.domain,
                operator=entry.operator.name,
                old_version=entry.old_version,
                new_version=entry.new_version,
                kind=change.kind,
                level=change.level.value,
                subject=change.subject,
                old=old,
                new=new,
                message=message(change),
            )
            found.append(difference)
    return found


def diff(old: Catalog | int, new: Catalog | int, *, catalog: Catalog | None = None) -> list[Difference]:
    """Lists what changed between two catalogs, or between two opsets of `catalog`.

    Without a catalog, the opsets are those of the installed onnx and onnxruntime.
    """
    if isinstance(old, int) and isinstance(new, int):
        [step] = opset_steps(catalog or load(), Selection(), [old, new])
    elif isinstance(old, Catalog) and isinstance(new, Catalog) and catalog is None:
        [step] = release_steps([("old", with_releases(old)), ("new", with_releases(new))], Selection(), load)
    else:
        raise OpdocgenError("diff takes two catalogs from `load`, or two opsets and a `catalog` that has them")
    return differences(step)


def _step_section(step: Step, nodes: Mapping[OperatorKey, int], texts: Texts, show_all: bool) -> Section:
    """With a model, it shows only the changes that touch a node unless `show_all`, and counts the others."""
    entries, others = list(step.entries), 0
    if nodes and not show_all:
        entries = [replace(each, changes=tuple(filter(attrgetter("nodes"), each.changes))) for each in entries]
        nodes, others = {}, sum(not change.nodes for change in step.changes)
    blocks: list[Block] = [*report(entries, nodes=nodes, texts=texts)]
    blocks = blocks or paragraph("No change touches the model." if others else "No changes.")
    if others:
        blocks += paragraph(f"No node is touched by {counted(others, 'other change')}, which --all shows.")
    blocks += paragraph(step.remark)
    return Section(f"{'Opset ' if isinstance(step.old, int) else ''}{step.old} → {step.new}", tuple(blocks))


def diff_blocks(
    steps: Sequence[Step], nodes: Mapping[OperatorKey, int], *, show_all: bool, is_terminal: bool
) -> list[Block]:
    """The last step comes first. A terminal cannot fold, so it shows changed texts only with `show_all`."""

    def sections(texts: Texts) -> list[Block]:
        return [_step_section(step, nodes, texts, show_all) for step in reversed(steps)]

    if show_all or not is_terminal:
        return sections("open" if is_terminal else "folded")
    shown = sections("hidden")
    return shown if shown == sections("open") else [*shown, *paragraph("To read how the texts changed, add --all.")]


def diff_json(steps: Sequence[Step], nodes: Mapping[OperatorKey, int]) -> str:
    """Writes one record for each change. `nodes` is empty without a model."""
    changes = []
    for step in steps:
        for change, difference in zip(step.changes, differences(step), strict=True):
            fields = msgspec.to_builtins(difference)
            record = {"domain": difference.domain, "operator": difference.operator, "from": step.old, "to": step.new}
            record.update(fields)
            if nodes:
                # A limit is about no operator, and so about every node.
                record["nodes"] = nodes.get((difference.domain, difference.operator), sum(nodes.values()))
                record["affected"] = len(change.nodes or ())
            changes.append(record)
    return msgspec.json.format(msgspec.json.encode({"changes": changes})).decode() + "\n"
