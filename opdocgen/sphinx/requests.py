"""What a directive asks for, and the reST that answers it. A request can be asked again in a later build."""

from dataclasses import dataclass
from itertools import pairwise

from opdocgen.changes.report import report
from opdocgen.changes.schemas import between_opsets
from opdocgen.formats.templating import Templates
from opdocgen.model.catalog import Operator, find, version_at
from opdocgen.model.schema import Schema
from opdocgen.pages.site import Site
from opdocgen.selection import Selection, check_opset, operators_across


@dataclass(frozen=True, slots=True)
class OperatorRequest:
    """One version of one operator."""

    name: str
    opset: int | None
    brief: bool

    def resolve(self, site: Site) -> tuple[Operator, Schema]:
        operator, opset = site.by_name.get(self.name), self.opset
        if operator is None:
            (operator, *_), named_opset = find(site.catalog, self.name)
            opset = named_opset if opset is None else opset
        if opset is not None and opset > operator.latest.version:
            check_opset(site.catalog, operator.domain, opset)
        return operator, version_at(operator, opset)

    def render(self, site: Site, templates: Templates) -> str:
        operator, schema = self.resolve(site)
        variables = {"site": site, "operator": operator, "schema": schema, "brief": self.brief}
        return templates.render("sphinx/operator.rst.jinja", **variables)


@dataclass(frozen=True, slots=True)
class TableRequest:
    """One of the tables over the selected operators."""

    template: str
    selection: Selection

    def render(self, site: Site, templates: Templates) -> str:
        return templates.render(self.template, site=site.selected(self.selection))


@dataclass(frozen=True, slots=True)
class ChangelogRequest:
    """The changes from each opset to the next or, with no opsets, at every one."""

    opsets: tuple[int, ...]
    selection: Selection

    def render(self, site: Site, templates: Templates) -> str:
        # Opset 0 stands for the time before the first.
        selection = self.selection.checked(site.bare)
        operators = operators_across(site.bare, selection, [opset for opset in self.opsets if opset])
        newest = max(operator.latest.version for operator in operators)
        steps = [between_opsets(operators, *pair) for pair in pairwise(self.opsets or range(newest + 1))]
        reports = [report(step, news_first=True) for step in reversed(steps) if step.entries or self.opsets]
        return templates.render("sphinx/changelog.rst.jinja", site=site, reports=reports)


@dataclass(frozen=True, slots=True)
class ReleaseRequest:
    """What one release did to one domain."""

    domain: str
    release: str

    def render(self, site: Site, templates: Templates) -> str:
        reports = [each for each in site.changelog(self.domain).releases if each.new == self.release]
        return templates.render("sphinx/changelog.rst.jinja", site=site, reports=reports)


Request = OperatorRequest | TableRequest | ChangelogRequest | ReleaseRequest
