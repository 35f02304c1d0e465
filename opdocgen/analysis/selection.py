"""Narrows a catalog to the operators that the selection options name."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from opdocgen.base.errors import OpdocgenError, log, unknown
from opdocgen.catalog import coverage as kernels
from opdocgen.catalog import datatypes
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.schema import DEFAULT_DOMAIN, Schema, SupportLevel, domain_name, is_standard, short_name
from opdocgen.sources.files import ModelUsage, read_usage

Names = str | Iterable[str]
Opsets = int | str | Mapping[str, int] | Iterable[int | str] | None
"""An opset of the default domain, opsets by domain, or texts such as `ai.onnx.ml=3`."""


def _names(operator: Operator) -> tuple[str, str]:
    return operator.name, operator.qualified_name


def _is_named(operator: Operator, pattern: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in _names(operator))


def _unknown_operator(name: str, operators: Iterable[Operator]) -> OpdocgenError:
    known = (each.qualified_name if "." in name else each.name for each in operators)
    return unknown("operator", name, known, "`opdocgen list` prints the known ones")


def find(catalog: Catalog, name: str) -> list[Operator]:
    """The operators of that name, qualified or not, in any letter case. The best match comes first."""
    found = [op for op in catalog.operators if name.casefold() in map(str.casefold, _names(op))]
    if not found:
        raise _unknown_operator(name, catalog.operators)
    return sorted(found, key=lambda op: (op.qualified_name != name, op.name != name))


def version_at(operator: Operator, opset: int | None) -> Schema:
    schema = operator.at(opset)
    if schema is None:
        first = operator.versions[0].version
        raise OpdocgenError(f"{operator.short_name} does not exist at opset {opset}; its first version is {first}")
    return schema


def is_opset(text: str) -> bool:
    return text.strip().isdecimal() and len(text) < 10


def _parse_opsets(given: Opsets) -> dict[str, int]:
    if isinstance(given, Mapping):
        given = [f"{domain}={opset}" for domain, opset in given.items()]
    elif isinstance(given, int | str):
        given = [given]
    opsets: dict[str, int] = {}
    for value in given or ():
        domain, _, number = str(value).rpartition("=")
        if not is_opset(number):
            raise OpdocgenError(f"{value!r} is no opset; write a number such as 17, or ai.onnx.ml=3")
        domain = domain_name(domain.strip())
        if opsets.setdefault(domain, int(number)) != int(number):
            raise OpdocgenError(f"two opsets are given for {domain}; keep one")
    return opsets


def _parse_names(given: Names) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    return tuple(name.strip() for name in names)


def _resolve(what: str, given: str, spellings: Mapping[str, str]) -> str:
    """The name for which `given` is one of the spellings, in any letter case."""
    folded = {spelling.casefold(): name for spelling, name in spellings.items()}
    name = spellings.get(given) or folded.get(given.casefold())
    if name is None:
        raise unknown(what, given, spellings)
    return name


def _parse_support_level(given: str | None) -> SupportLevel | None:
    levels = {level.value: level.value for level in SupportLevel}
    return SupportLevel(_resolve("support level", given.strip(), levels)) if given else None


def no_kernels() -> OpdocgenError:
    return OpdocgenError("no source lists kernels; add --source onnxruntime, or a snapshot that has them")


def resolve_provider(given: str, providers: Sequence[str]) -> str:
    if not providers:
        raise no_kernels()
    return _resolve("provider", given, {s: name for name in providers for s in (kernels.short_provider(name), name)})


def check_opset(domain: str, opset: int, newest: int) -> None:
    if not 1 <= opset <= newest:
        raise OpdocgenError(f"unknown opset {opset} of {domain}; the sources have opsets 1 to {newest}")


@dataclass(frozen=True, slots=True)
class Selection:
    domains: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    support_level: SupportLevel | None = None
    deprecated: bool = True
    opsets: dict[str, int] = field(default_factory=dict)
    model: ModelUsage | None = None
    type: str | None = None
    provider: str | None = None

    @classmethod
    def of(
        cls,
        *,
        domains: Names = (),
        ops: Names = (),
        exclude: Names = (),
        support_level: str | None = None,
        deprecated: bool = True,
        opset: Opsets = None,
        model: str | os.PathLike[str] | None = None,
        type: str | None = None,
        provider: str | None = None,
    ) -> "Selection":
        """Builds a selection from what a user gave, whether to a command, a directive or `select`."""
        return cls(
            domains=tuple(map(domain_name, _parse_names(domains))),
            ops=_parse_names(ops),
            exclude=_parse_names(exclude),
            support_level=_parse_support_level(support_level),
            deprecated=deprecated,
            opsets=_parse_opsets(opset),
            model=read_usage(Path(model)) if model else None,
            type=type and type.strip(),
            provider=provider and provider.strip(),
        )

    def checked(self, catalog: Catalog) -> "Selection":
        """The selection in the catalog's own spelling. Any name that the catalog lacks is an error."""
        newest = catalog.opsets
        spellings = {domain: domain for domain in newest}
        opsets = {_resolve("domain", domain, spellings): opset for domain, opset in self.opsets.items()}
        for domain, opset in opsets.items():
            check_opset(domain, opset, newest[domain])
        for pattern in self.ops + self.exclude:
            if not any(_is_named(operator, pattern) for operator in catalog.operators):
                raise _unknown_operator(pattern, catalog.operators)
        types = (type_ for schema in catalog.schemas for type_ in schema.types)
        checked = replace(
            self,
            domains=tuple(_resolve("domain", domain, spellings) for domain in self.domains),
            opsets={**(self.model.opsets if self.model else {}), **opsets},
            type=self.type and datatypes.parse_wanted(self.type, types),
            provider=self.provider and resolve_provider(self.provider, catalog.providers),
        )
        checked._warn_of_undefined(catalog)
        return checked

    def _warn_of_undefined(self, catalog: Catalog) -> None:
        if self.model is None:
            return
        for domain, newest in catalog.opsets.items():
            if is_standard(domain) and (opset := self.opsets.get(domain, 0)) > newest:
                log.warning("%s has opset %d of %s, and the sources end at %d", self.model.name, opset, domain, newest)
        defined = {operator.key for operator in catalog.operators if self.in_effect(operator)}
        undefined = [
            short_name(domain, name)
            for domain, name in sorted(self.model.nodes.keys() - defined - self.model.functions)
            if not self.domains or domain in self.domains
        ]
        if undefined:
            log.warning("%s uses operators that no source defines: %s", self.model.name, ", ".join(undefined))

    def in_effect(self, operator: Operator) -> Schema | None:
        return operator.at(self.opsets.get(operator.domain))

    def accepts(self, operator: Operator) -> bool:
        schema = self.in_effect(operator)
        return (
            schema is not None
            and (not self.domains or operator.domain in self.domains)
            and (not self.ops or any(_is_named(operator, pattern) for pattern in self.ops))
            and not any(_is_named(operator, pattern) for pattern in self.exclude)
            and self.support_level in (None, schema.support_level)
            and (self.deprecated or not schema.deprecated)
            and (self.model is None or operator.key in self.model.nodes)
            and self._has_type_and_kernel(operator, schema)
        )

    def _has_type_and_kernel(self, operator: Operator, schema: Schema) -> bool:
        types: Iterable[str]
        if self.provider:
            found = [each for each in kernels.coverage(operator, schema) if each.provider == self.provider]
            if not found:
                return False
            types = (type_ for row in found[0].combinations for listed in row.values() for type_ in listed)
        elif self.type and all(parameter.type for parameter in schema.parameters):
            types = schema.types
        else:
            return True
        return not self.type or any(datatypes.matches(type_, self.type) for type_ in types)

    def apply(self, catalog: Catalog) -> Catalog:
        """Each operator ends at its version in effect, and keeps the earlier ones as its history."""
        checked = self.checked(catalog)
        for domain in self.opsets:
            if checked.domains and domain not in checked.domains:
                log.warning("the opset of %s has no effect; for another domain, write DOMAIN=N", domain)
        operators = []
        for operator in filter(checked.accepts, catalog.operators):
            last = checked.opsets.get(operator.domain, operator.latest.version)
            operators.append(replace(operator, versions=tuple(s for s in operator.versions if s.version <= last)))
        if not operators:
            raise nothing_selected()
        return narrowed(catalog, operators)


def nothing_selected() -> OpdocgenError:
    return OpdocgenError("no operator matches the selection; drop or widen one of the options")


def operators_across(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list[Operator]:
    """The operators to compare between opsets. These are the default domain's unless another is asked for."""
    selection = selection.checked(catalog)
    # An operator counts if it matches at any of the points, so that a filter hides no change of its own field.
    at_points = [replace(selection, opsets=dict.fromkeys(catalog.domains, opset)) for opset in opsets]
    named = replace(selection, opsets={})
    operators = [op for op in catalog.operators if any(each.accepts(op) for each in (named, *at_points))]
    domains = list(dict.fromkeys(operator.domain for operator in operators))
    if not domains:
        raise nothing_selected()
    if not selection.domains and DEFAULT_DOMAIN in domains:
        domains, operators = [DEFAULT_DOMAIN], [op for op in operators if op.domain == DEFAULT_DOMAIN]
    newest = catalog.opsets
    longest = max(domains, key=newest.__getitem__)
    for opset in opsets:
        check_opset(longest, opset, newest[longest])
    return operators


def narrowed(catalog: Catalog, operators: Sequence[Operator]) -> Catalog:
    """A catalog of these operators, with only the packages that say something about them."""
    sources = {schema.source for operator in operators for schema in operator.versions}
    wants_kernels = "onnx" in sources or any(operator.kernels for operator in operators)
    packages = (each for each in catalog.packages if each.name in sources or (each.providers and wants_kernels))
    return Catalog(tuple(operators), tuple(packages))


def select(
    catalog: Catalog,
    *,
    domains: str | Iterable[str] = (),
    ops: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    support_level: str | None = None,
    deprecated: bool = True,
    opset: int | Mapping[str, int] | None = None,
    model: str | os.PathLike[str] | None = None,
    type: str | None = None,
    provider: str | None = None,
) -> Catalog:
    """The operators that match every argument. The arguments mean what the options of the same names do."""
    selection = Selection.of(
        domains=domains,
        ops=ops,
        exclude=exclude,
        support_level=support_level,
        deprecated=deprecated,
        opset=opset,
        model=model,
        type=type,
        provider=provider,
    )
    return selection.apply(catalog)
