"""The steps of a diff, from each point to the next."""

from collections.abc import Sequence
from itertools import pairwise

from opdocgen.analysis.changes.releases import between_releases
from opdocgen.analysis.changes.steps import Step, between_opsets
from opdocgen.analysis.selection import Selection, check_opset, nothing_selected, operators_across
from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.merging import merge


def opset_steps(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list[Step]:
    operators = operators_across(catalog, selection, opsets)
    return [between_opsets(operators, old, new) for old, new in pairwise(opsets)]


def release_steps(points: Sequence[tuple[str, Catalog]], selection: Selection) -> list[Step]:
    """Each point is a name and its catalog. An operator counts if it matches the selection at any of them."""
    catalogs = [catalog for _, catalog in points]
    selection = selection.checked(merge(release for catalog in catalogs for release in catalog.releases))
    for catalog in catalogs:
        for domain, opset in selection.opsets.items():
            was_cut_short = all(not each.scope.covers_version(domain, opset) for each in catalog.releases)
            if was_cut_short and domain in catalog.domains:
                check_opset(catalog, domain, opset)
    keys = {operator.key for catalog in catalogs for operator in selection.matching(catalog)}
    if not keys:
        raise nothing_selected()
    steps = []
    for (old_name, old), (new_name, new) in pairwise(points):
        steps.append(Step(old_name, new_name, tuple(between_releases(old, new, keys, selection.opsets))))
    return steps
