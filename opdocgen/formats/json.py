"""The two formats for programs: the snapshot, and the records of `support-data` on what runs where."""

from collections.abc import Sequence
from typing import Literal, cast

import msgspec
from msgspec import Struct

from opdocgen.formats.templating import Templates
from opdocgen.history import SupportStatement
from opdocgen.history.support import ProviderHistory
from opdocgen.model import Schema, datatypes
from opdocgen.model.catalog import Catalog
from opdocgen.model.conditions import condition_words
from opdocgen.model.variables import data_variables
from opdocgen.pages.site import Site
from opdocgen.selection import no_kernels
from opdocgen.sources.snapshots import to_json
from opdocgen.text import markdown

FORMAT_VERSION = 1
By = Literal["kernel", "function", "cast", "nothing"]


class Support(Struct, omit_defaults=True):
    """One run of releases and opsets in which a type runs. Each release's own opset limit applies on top.

    `type` is that of a data variable, and null where none is stated. `first` and `last` are versions of the
    provider's own package. `first` is its oldest known one for "or earlier", and null if it has no versions. `last` is
    null for a run that has not ended. `conditions` say what is missing of a run that is `partial`. With
    `opsets_unstated`, a table lists the operator with no opsets, and `opsets` are merely those of the version.
    """

    provider: str
    type: str | None
    by: By
    opsets: tuple[int, int | None]
    first: str | None
    last: str | None
    partial: bool = False
    conditions: list[str] = []
    opsets_unstated: bool = False


class Unknown(Struct):
    """One run of releases and opsets for which it cannot be told whether a type runs."""

    provider: str
    type: str | None
    opsets: tuple[int, int | None]
    first: str | None
    last: str | None


class OperatorVersion(Struct, omit_defaults=True):
    """One version of one operator. What has no item in any list does not run.

    `support` and `unknown` are about the types of `variable`. `further` and `further_unknown` have the same for each
    other variable that carries data, by its name.
    """

    domain: str
    name: str
    version: int
    variable: str
    support: list[Support]
    unknown: list[Unknown] = []
    further: dict[str, list[Support]] = {}
    further_unknown: dict[str, list[Unknown]] = {}


class Provider(Struct):
    """A provider's package, and for each of its known releases, oldest first, the newest opsets that it loads."""

    name: str
    package: str
    releases: dict[str, dict[str, int]]


class SupportData(Struct):
    """Which types of each operator run on each provider, and since which release."""

    format_version: int
    providers: list[Provider]
    operators: list[OperatorVersion]


def _in_order(statements: Sequence[SupportStatement], history: ProviderHistory) -> list[SupportStatement]:
    ranks = {
        type_: rank for rank, type_ in enumerate(datatypes.ordered(statement.support.type for statement in statements))
    }
    return sorted(
        statements,
        key=lambda statement: (
            ranks[statement.support.type],
            history.span(statement).start,
            statement.support.first_opset,
        ),
    )


def _item(provider: str, statement: SupportStatement) -> Support | Unknown:
    support = statement.support
    type_, opsets = support.type or None, (support.first_opset, support.last_opset)
    releases = statement.version_added or None, statement.version_last
    if not support.runs:
        return Unknown(provider, type_, opsets, *releases)
    conditions = [condition_words([each]) for each in support.conditions]
    by, is_open = cast(By, support.mode.value), "opsets" in support.unstated
    return Support(provider, type_, by, opsets, *releases, bool(conditions), conditions, is_open)


def version_support(schema: Schema, histories: Sequence[ProviderHistory]) -> OperatorVersion:
    main, *others = data_variables(schema)
    entry = OperatorVersion(schema.domain, schema.name, schema.version, main.name, [])
    entry.further = {each.name: [] for each in others}
    names = {each.parameter: each.name for each in others}
    for history in histories:
        for statement in _in_order(history.statements(schema), history) if history.has_data_for(schema) else ():
            item, parameter = _item(history.provider, statement), statement.support.parameter
            if isinstance(item, Support):
                (entry.further[names[parameter]] if parameter else entry.support).append(item)
            else:
                (entry.further_unknown.setdefault(names[parameter], []) if parameter else entry.unknown).append(item)
    return entry


def support_json(catalog: Catalog, histories: Sequence[ProviderHistory]) -> str:
    """Writes the JSON with each provider and each version on a line of its own, which keeps it small and diffable."""
    providers = []
    for history in histories:
        releases = {entry.version: entry.limits for entry in history.entries if entry.version}
        package = history.declared.distribution if history.declared else history.package
        providers.append(Provider(history.provider, package, releases))
    operators = [version_support(schema, histories) for schema in catalog.schemas]
    lists = [",\n".join(msgspec.json.encode(each).decode() for each in listed) for listed in (providers, operators)]
    return f'{{"format_version": {FORMAT_VERSION}, "providers": [\n{lists[0]}\n], "operators": [\n{lists[1]}\n]}}\n'


MARKUP = markdown  # with no template, any will do


def render(site: Site, _: Templates) -> str:
    return to_json(site.bare)


def support_data(site: Site, _: Templates) -> str:
    if not site.history.providers:
        raise no_kernels()
    return support_json(site.bare, site.history.providers)
