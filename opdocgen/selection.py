"""Narrows a catalog to the operators that the selection options name, once those are checked against it."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, structs

from opdocgen.base import OpdocgenError, have_one, log, one_of, unknown
from opdocgen.base.files import expanded
from opdocgen.history import published
from opdocgen.history.published import kernel_releases
from opdocgen.history.support import newest_running, running, supported_types
from opdocgen.model import (
    DEFAULT_DOMAIN,
    OperatorKey,
    Schema,
    SupportLevel,
    datatypes,
    domain_name,
    is_standard,
    qualified_name,
    short_name,
    takes_any_type,
)
from opdocgen.model.catalog import Catalog, Operator, unknown_operator, with_dots
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.merging import narrowed, with_releases
from opdocgen.model.providers import declared_provider, provider_order, provider_spellings, short_provider
from opdocgen.model.release import Release, Scope, is_named
from opdocgen.model.variables import ANY_TYPE, is_untyped
from opdocgen.sources.models import ModelUsage, read_usage

Names = str | Iterable[str]
Opsets = int | str | Mapping[str, int] | Iterable[int | str] | None
"""An opset of the default domain, opsets by domain, or texts such as `ai.onnx.ml=3`."""


def is_opset(text: str) -> bool:
    return text.strip().isdecimal() and len(text) < 10


def parse_opsets(given: Opsets) -> dict[str, int]:
    """Gives the opset of each domain that is named. A bare number is one of the default domain."""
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


def parse_names(given: Names) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    return tuple(name.strip() for name in names)


def _spelled(given: str, spellings: Mapping[str, str]) -> str | None:
    folded = {spelling.casefold(): name for spelling, name in spellings.items()}
    return spellings.get(given) or folded.get(given.casefold())


def resolve_name(what: str, given: str, spellings: Mapping[str, str]) -> str:
    """Gives the name for which `given` is one of the spellings, in any letter case."""
    name = _spelled(given, spellings)
    if name is None:
        raise unknown(what, given, spellings)
    return name


def parse_support_level(given: str | None) -> SupportLevel | None:
    levels = {level.value: level.value for level in SupportLevel}
    return SupportLevel(resolve_name("support level", given.strip(), levels)) if given else None


def no_kernels() -> OpdocgenError:
    return OpdocgenError("no source lists kernels; add --source onnxruntime, or a snapshot that has them")


def _provider_spellings(providers: Iterable[str]) -> dict[str, str]:
    return {spelling: name for name in providers for spelling in provider_spellings(name)}


def resolve_provider(given: str, releases: Sequence[Release]) -> str:
    listed = _provider_spellings(provider for release in releases for provider in release.providers)
    for release in releases:
        for spelling, provider in _provider_spellings(release.unlisted_providers).items():
            if spelling.casefold() == given.casefold() and spelling not in listed:
                raise OpdocgenError(
                    f"{release.label} could not list the kernels of {provider} here; add a snapshot that has them "
                    "with --source"
                )
    if not listed:
        raise no_kernels()
    if name := _spelled(given, listed):
        return name
    choices = one_of([short_provider(each) for each in sorted(set(listed.values()), key=provider_order)])
    if name := declared_provider(given):
        raise OpdocgenError(
            f"no kernels of {short_provider(name)} are known for these sources; choose {choices}, or name a "
            "published release that it serves, with the built-in history"
        )
    raise OpdocgenError(
        f"unknown provider {given!r}; choose {choices}, or list its operators as typed kernels in a YAML file and "
        "name that with --source"
    )


def resolve_pattern(pattern: str, catalog: Catalog) -> str:
    """Gives the name or glob as the catalog spells it, and refuses one that matches nothing."""
    for spelling in (pattern, with_dots(pattern)):
        if any(is_named(operator.key, (spelling,)) for operator in catalog.operators):
            return spelling
    raise unknown_operator(pattern, catalog.operators)


def check_opset(catalog: Catalog, domain: str, opset: int) -> None:
    """Refuses an opset that the catalog knows nothing of."""
    newest = catalog.opsets[domain]
    if opset > newest and any(release.scope.opsets.get(domain) == newest for release in catalog.releases):
        raise OpdocgenError(
            f"the snapshot ends at opset {newest} of {domain}, before {opset}; save it without --opset or --model"
        )
    if not 1 <= opset <= newest:
        known = "only opset 1" if newest == 1 else f"opsets 1 to {newest}"
        raise OpdocgenError(f"unknown opset {opset} of {domain}; the sources have {known}")


def check_loadable(kernels: Sequence[KernelSet], domain: str, opset: int) -> None:
    """Refuses an opset that no build loads, at which no kernel is of any use."""
    if not any(each.loads(domain, opset) for each in kernels):
        release = max((each.release for each in kernels), key=lambda each: each.newest_loadable_opset(domain) or 0)
        raise OpdocgenError(
            f"{release.label} loads opset {release.newest_loadable_opset(domain)} of {domain} at most, so it has no "
            f"kernel at opset {opset}; choose an earlier opset, or drop --provider"
        )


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


class Selection(Struct, frozen=True):
    """The selection options. An operator must match all that are given."""

    domains: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    support_level: SupportLevel | None = None
    deprecated: bool = True
    """Whether deprecated operators are kept."""
    opsets: dict[str, int] = {}
    model: ModelUsage | None = None
    type: str | None = None
    provider: str | None = None
    history: bool = True
    """Whether `provider` also finds the kernels that the built-in history has for a published release."""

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
        history: bool = True,
    ) -> "Selection":
        """Builds a selection from what a user gave, whether to a command, a directive or `select`."""
        return cls(
            domains=tuple(map(domain_name, parse_names(domains))),
            ops=parse_names(ops),
            exclude=parse_names(exclude),
            support_level=parse_support_level(support_level),
            deprecated=deprecated,
            opsets=parse_opsets(opset),
            model=read_usage(Path(expanded(model))) if model else None,
            type=type and type.strip(),
            provider=provider and provider.strip(),
            history=history,
        )

    def checked(self, catalog: Catalog) -> "Selection":
        """Gives the selection in the catalog's own spelling. Any name that the catalog lacks is an error."""
        spellings = {domain: domain for domain in catalog.domains}
        opsets = {resolve_name("domain", domain, spellings): opset for domain, opset in self.opsets.items()}
        for domain, opset in opsets.items():
            check_opset(catalog, domain, opset)
        types = (type_ for schema in catalog.schemas for type_ in schema.types)
        checked = structs.replace(
            self,
            domains=tuple(resolve_name("domain", domain, spellings) for domain in self.domains),
            ops=tuple(resolve_pattern(pattern, catalog) for pattern in self.ops),
            exclude=tuple(resolve_pattern(pattern, catalog) for pattern in self.exclude),
            opsets=(self.model.opsets if self.model else {}) | opsets,
            type=self.type and datatypes.parse_wanted(self.type, types),
            provider=self.provider and resolve_provider(self.provider, kernel_releases(catalog, self.history)),
        )
        if checked.type and not all(each.states_types for each in checked._kernel_sets(catalog)):
            raise OpdocgenError(f"the table of {short_provider(str(checked.provider))} states no types; drop --type")
        for domain, opset in checked.opsets.items():
            if checked.provider and checked._wants_domain(domain):
                check_loadable(checked._kernel_sets(catalog), domain, opset)
        if checked.model:
            warn_of_undefined(checked.model, checked.opsets, checked.domains, catalog)
        return checked

    def matching(self, catalog: Catalog) -> list[Operator]:
        """Gives the operators that match, with all their versions. The selection must be a checked one."""
        kernels = self._kernel_sets(catalog)
        found = []
        for operator in catalog.operators:
            schema = operator.at(self.opsets.get(operator.domain))
            if not (schema and self._wants_name(operator) and self._wants_status(schema)):
                continue
            is_wanted = self._runs(operator, schema, kernels) if self.provider else self._allows_type(schema)
            if is_wanted:
                found.append(operator)
        return found

    def apply(self, catalog: Catalog) -> Catalog:
        """Gives the catalog of the matching operators, each with its versions up to the one in effect."""
        checked = self.checked(catalog)
        given = {domain.casefold() for domain in self.opsets}
        for domain in checked.opsets:
            if domain.casefold() in given and not checked._wants_domain(domain):
                log.warning("the opset of %s has no effect; for another domain, write DOMAIN=N", domain)
        scope = checked._scope(catalog)
        operators = []
        for operator in checked.matching(catalog):
            versions = tuple(each for each in operator.versions if scope.covers_version(each.domain, each.version))
            operators.append(replace(operator, versions=versions))
        if not operators:
            raise nothing_selected()
        return narrowed(catalog, operators, scope)

    def _scope(self, catalog: Catalog) -> Scope:
        names = self.ops or None
        if self.model and not self.ops:
            names = tuple(qualified_name(*key) for key in sorted(self.model.nodes) if not is_named(key, self.exclude))
        # A snapshot keeps no excluded name, so all that these stand for is listed, with the operators that are gone.
        known = {*(each.key for each in catalog.operators), *published.first_versions()} if self.exclude else ()
        left_out = tuple(qualified_name(*key) for key in known if is_named(key, self.exclude))
        return Scope(self.domains or None, names, self.exclude, left_out, self.opsets)

    def _kernel_sets(self, catalog: Catalog) -> list[KernelSet]:
        releases = kernel_releases(catalog, self.history) if self.provider else []
        return [each for each in kernel_sets(releases) if each.provider == self.provider]

    def _wants_domain(self, domain: str) -> bool:
        return not self.domains or domain in self.domains

    def _wants_name(self, operator: Operator) -> bool:
        return (
            self._wants_domain(operator.domain)
            and (not self.ops or is_named(operator.key, self.ops))
            and not is_named(operator.key, self.exclude)
            and (self.model is None or operator.key in self.model.nodes)
        )

    def _wants_status(self, schema: Schema) -> bool:
        return self.support_level in (None, schema.support_level) and (self.deprecated or not schema.deprecated)

    def _wants_one_of(self, types: Iterable[str]) -> bool:
        return not self.type or any(datatypes.matches(type_, self.type) for type_ in types)

    def _allows_type(self, schema: Schema) -> bool:
        return not self.type or takes_any_type(schema) or self._wants_one_of(schema.types)

    def _runs(self, operator: Operator, schema: Schema, kernels: Sequence[KernelSet]) -> bool:
        """With no opset, the last version that runs counts, since a runtime lags behind the standard."""
        opset = self.opsets.get(operator.domain)
        for kernel_set in kernels:
            version = schema if opset else newest_running(kernel_set, operator, schema)
            for support in running(supported_types(kernel_set, version)) if version else ():
                has_type = self._wants_one_of([support.type]) or (support.type == ANY_TYPE and is_untyped(schema))
                if has_type and (opset is None or support.includes(opset)):
                    return True
        return False


def nothing_selected() -> OpdocgenError:
    return OpdocgenError("no operator matches the selection; drop or widen one of the options")


def operators_across(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list[Operator]:
    """Gives the operators to compare between opsets. These are the default domain's unless another is asked for.

    The selection must be a checked one.
    """
    # An operator counts if it matches at any of the points, so that a filter hides no change of its own field.
    keys = {operator.key for operator in structs.replace(selection, opsets={}).matching(catalog)}
    for opset in opsets:
        at_point = structs.replace(selection, opsets=dict.fromkeys(catalog.domains, opset))
        keys.update(operator.key for operator in at_point.matching(catalog))
    domains = {domain for domain, _ in keys}
    if not domains:
        raise nothing_selected()
    if not selection.domains and DEFAULT_DOMAIN in domains:
        domains = {DEFAULT_DOMAIN}
    longest = max(sorted(domains), key=catalog.opsets.__getitem__)
    for opset in opsets:
        check_opset(catalog, longest, opset)
    return [operator for operator in catalog.operators if operator.key in keys and operator.domain in domains]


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
    """Gives the operators that match every argument. The arguments mean what the options of the same names do."""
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
    return selection.apply(with_releases(catalog))
