"""The steps of a diff, from each point to the next."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from opdocgen.analysis.changes.for_model import ModelJudge
from opdocgen.analysis.changes.losses import Losses
from opdocgen.analysis.given import check_opset
from opdocgen.analysis.selection import Selection, nothing_selected, operators_across
from opdocgen.base import OpdocgenError, log, unknown
from opdocgen.changes import Step
from opdocgen.changes.releases import between_releases
from opdocgen.changes.schemas import between_opsets
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import merge
from opdocgen.model.release import Release
from opdocgen.model.schema import DEFAULT_DOMAIN, PACKAGES, short_name
from opdocgen.sources.models import ModelUsage, read_moves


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


def opset_steps(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list[Step]:
    """Gives the step from each opset to the next. With a model, a lone opset is reached from the model's own."""
    checked = selection.checked(catalog)
    if checked.model:
        opsets = _from_the_models_opset(opsets, checked.model, _compared_domain(catalog, checked))
    operators = operators_across(catalog, checked, opsets)
    steps = [between_opsets(operators, old, new) for old, new in pairwise(opsets)]
    if not checked.model:
        return steps
    domains = list(dict.fromkeys(operator.domain for operator in operators))
    model, moved = read_moves(checked.model.path, domains, opsets)
    judge, losses = ModelJudge(model), Losses(moved, catalog, checked.provider, checked.history)
    return [judge.between_opsets(losses.added_to(step, operators), catalog) for step in steps]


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


def release_steps(
    points: Sequence[tuple[str, Catalog]], selection: Selection, definitions: Callable[[], Catalog]
) -> list[Step]:
    """Gives the step from each named catalog to the next, for the operators that match the selection in any."""
    catalogs = _with_definitions([catalog for _, catalog in points], definitions)
    selection = selection.checked(merge(release for catalog in catalogs for release in catalog.releases))
    for catalog in catalogs:
        for domain, opset in selection.opsets.items():
            was_cut_short = all(not each.scope.covers_version(domain, opset) for each in catalog.releases)
            if was_cut_short and domain in catalog.domains:
                check_opset(catalog, domain, opset)
    keys = {operator.key for catalog in catalogs for operator in selection.matching(catalog)}
    if not keys:
        raise nothing_selected()
    judge = ModelJudge(read_moves(selection.model.path, [], [])[0]) if selection.model else None
    steps = []
    for (old_name, old), (new_name, new) in pairwise(zip((name for name, _ in points), catalogs, strict=True)):
        step = Step(old_name, new_name, tuple(between_releases(old, new, keys, selection.opsets)))
        steps.append(judge.between_releases(step, old, new) if judge else step)
    return steps
