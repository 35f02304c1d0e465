"""Warns of the operators that a model uses and the catalog lacks, and says why it lacks each."""

from collections.abc import Collection, Mapping

from opdocgen.base import log
from opdocgen.base.words import have_one
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.schema import OperatorKey, is_standard, short_name
from opdocgen.sources.models import ModelUsage


def _namesake_remark(key: OperatorKey, operators: Collection[Operator]) -> str:
    domain, name = key
    namesakes = [each for each in operators if each.name == name and each.domain != domain]
    domains = [each.domain for each in namesakes if not each.latest.deprecated]
    return f", and {have_one(domains)}" if domains else ""


def warn_of_undefined(model: ModelUsage, opsets: Mapping[str, int], domains: Collection[str], catalog: Catalog) -> None:
    """With `domains`, the operators of any other domain are of no interest."""
    for domain, newest in catalog.opsets.items():
        if is_standard(domain) and opsets.get(domain, 0) > newest:
            log.warning("%s has opset %d of %s, and the sources end at %d", model.name, opsets[domain], domain, newest)
    operators = {operator.key: operator for operator in catalog.operators}
    undefined = []
    for key in sorted(model.nodes.keys() - model.functions):
        domain, operator = key[0], operators.get(key)
        if domains and domain not in domains:
            continue
        if operator is None:
            undefined.append(short_name(*key))
        elif operator.at(opsets.get(domain)) is None:
            start = f"it starts at opset {operator.versions[0].version}{_namesake_remark(key, catalog.operators)}"
            log.warning("%s uses %s at opset %d, but %s", model.name, operator.short_name, opsets[domain], start)
    if undefined:
        log.warning("%s uses operators that no source defines: %s", model.name, ", ".join(undefined))
