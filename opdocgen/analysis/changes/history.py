"""What earlier releases tell about operators that change in place."""

import re
from collections.abc import Sequence
from itertools import pairwise

from opdocgen.analysis.changes.pairing import match
from opdocgen.analysis.changes.steps import Step, between_releases
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.schema import Schema, is_standard


def _check_order(catalogs: Sequence[Catalog]) -> None:
    """In any other order, "since" would name the wrong release."""
    newest: dict[str, tuple[list[int], str]] = {}
    for catalog in catalogs:
        # Of several builds of one package, the first defines the schemas.
        for name, version in {each.name: each.version for each in reversed(catalog.packages) if each.version}.items():
            number = [int(part) for part in re.findall(r"\d{1,9}", version)[:3]]
            if name in newest and number < newest[name][0]:
                raise OpdocgenError(
                    f"{name} {newest[name][1]} comes before {version}; give --history earlier releases, oldest first"
                )
            newest[name] = number, version


class History:
    """Earlier catalogs, oldest first, followed by the current one."""

    def __init__(self, earlier: Sequence[Catalog], current: Catalog) -> None:
        self._catalogs = [*earlier, current] if earlier else []
        _check_order(self._catalogs)
        self._operators = [{op.key: op for op in catalog.operators} for catalog in self._catalogs]

    def _name(self, position: int, operator: Operator) -> str:
        packages = self._catalogs[position].packages
        package = next((each for each in packages if each.name == operator.latest.source), packages[0])
        if position == len(self._catalogs) - 1 and not package.version:
            return "the current release"
        return f"{package.name} {package.version}".strip()

    def _covers(self, operator: Operator) -> bool:
        """The standard's operators change by opset, and a release knows nothing of others' domains."""
        in_place = operator.latest.extension or not is_standard(operator.domain)
        return in_place and any(
            operator.key in operators or any(operator.domain in package.opsets for package in catalog.packages)
            for catalog, operators in zip(self._catalogs[:-1], self._operators, strict=False)
        )

    def steps(self, operators: Sequence[Operator]) -> list[Step]:
        """Newest first, and only the releases that changed one of the operators."""
        covered = [operator for operator in operators if self._covers(operator)]
        if not covered:
            return []
        narrowed = [
            Catalog(tuple(known[op.key] for op in covered if op.key in known), catalog.packages)
            for catalog, known in zip(self._catalogs, self._operators, strict=True)
        ]
        steps = [
            Step(self._name(i, covered[0]), self._name(i + 1, covered[0]), tuple(between_releases(*pair)))
            for i, pair in enumerate(pairwise(narrowed))
        ]
        return [step for step in reversed(steps) if step.entries]

    def since(self, operator: Operator, schema: Schema) -> dict[tuple[str, int], str]:
        """By kind and position, the first release that has each member. A renamed input is the same input."""
        if not self._covers(operator):
            return {}
        last = len(self._catalogs) - 1
        members = {"attributes": schema.attributes, "inputs": schema.inputs, "outputs": schema.outputs}
        first = {(kind, i): last for kind, each in members.items() for i in range(len(each))}
        places = {key: key[1] for key in first}
        for position in reversed(range(last)):
            known = self._operators[position].get(operator.key)
            if not (earlier := known and known.at(schema.version)):
                break
            names = {attribute.name: i for i, attribute in enumerate(earlier.attributes)}
            moves = {
                "attributes": {i: names[a.name] for i, a in enumerate(schema.attributes) if a.name in names},
                "inputs": match(schema.inputs, earlier.inputs),
                "outputs": match(schema.outputs, earlier.outputs),
            }
            places = {key: moves[key[0]][place] for key, place in places.items() if place in moves[key[0]]}
            first.update(dict.fromkeys(places, position))
            schema = earlier
        return {key: self._name(at, operator) + (" or earlier" if at == 0 else "") for key, at in first.items()}
