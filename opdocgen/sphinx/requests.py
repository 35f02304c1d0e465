"""What a directive asks for, and its answer. A request can be asked again in a later build."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from msgspec import Struct, structs

from opdocgen import pages
from opdocgen.changes.report import report
from opdocgen.changes.schemas import between_opsets
from opdocgen.formats.overrides import Overrides
from opdocgen.formats.templating import Templates
from opdocgen.model import Schema
from opdocgen.model.catalog import Operator, find, version_at
from opdocgen.pages.changelog import domain_changelog
from opdocgen.pages.indexes import type_blocks
from opdocgen.pages.matrix import matrix_blocks
from opdocgen.pages.site import Site
from opdocgen.selection import Selection, check_opset, operators_across
from opdocgen.text import Block, paragraph, rst


class Answer(Struct, frozen=True):
    """reST, in which each `onnx:part` stands for the blocks of that number."""

    text: str
    parts: Sequence[Sequence[Block]]


class Answering:
    """Renders the templates that a user may override. Only what the user wrote in them has to be parsed."""

    def __init__(self, overrides: Overrides | None) -> None:
        self._parts: list[Sequence[Block]] = []
        self._templates = Templates(rst, overrides, self._part)

    def _part(self, blocks: Sequence[Block], _level: int) -> str:
        self._parts.append(blocks)
        return f".. onnx:part:: {len(self._parts) - 1}"

    def render(self, name: str, **variables: object) -> Answer:
        self._parts = []
        return Answer(self._templates.render(name, **variables), self._parts)

    def of(self, blocks: Sequence[Block]) -> Answer:
        self._parts = []
        return Answer(self._part(blocks, 0), self._parts)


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

    def render(self, site: Site, templates: Answering) -> Answer:
        operator, schema = self.resolve(site)
        variables = {"site": site, "operator": operator, "schema": schema, "brief": self.brief}
        return templates.render("sphinx/operator.rst.jinja", **variables)


@dataclass(frozen=True, slots=True)
class TableRequest:
    """One of the tables over the selected operators."""

    table: str
    """`operators`, `kernels` or `types`."""
    selection: Selection

    def render(self, site: Site, templates: Answering) -> Answer:
        site = site.selected(self.selection)
        if self.table == "operators":
            return templates.render("sphinx/operators.rst.jinja", site=site)
        if self.table == "kernels":
            return templates.of([*paragraph(pages.MATRIX), *matrix_blocks(site, site.catalog.operators)])
        return templates.of(type_blocks(site))


@dataclass(frozen=True, slots=True)
class ChangelogRequest:
    """The changes from each opset to the next or, with no opsets, at every one."""

    opsets: tuple[int, ...]
    selection: Selection

    def render(self, site: Site, templates: Answering) -> Answer:
        # Opset 0 stands for the time before the first.
        selection = self.selection.checked(site.bare)
        operators = operators_across(site.bare, selection, [opset for opset in self.opsets if opset])
        newest = max(operator.latest.version for operator in operators)
        steps = [between_opsets(operators, *pair) for pair in pairwise(self.opsets or range(newest + 1))]
        steps = [step for step in reversed(steps) if step.entries or self.opsets]
        blocks: list[Block] = []
        for step in steps:
            prefix = f"Opset {step.old} → {step.new}: " if len(steps) > 1 else ""
            sections = report(step.entries, site.link, news_first=True)
            blocks += [structs.replace(each, title=prefix + each.title) for each in sections]
            blocks += [] if sections else paragraph(f"No changes from opset {step.old} to {step.new}.")
        return templates.of(blocks)


@dataclass(frozen=True, slots=True)
class ReleaseRequest:
    """What one release did to one domain."""

    domain: str
    release: str

    def render(self, site: Site, templates: Answering) -> Answer:
        changelog = domain_changelog(site, self.domain)
        chapters = (each for each in changelog.releases if each.step == self.release)
        return templates.of([block for chapter in chapters for block in changelog.blocks(chapter)])


Request = OperatorRequest | TableRequest | ChangelogRequest | ReleaseRequest
