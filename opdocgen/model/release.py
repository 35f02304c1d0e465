"""One release of one package, kept whole: its schemas, its limits, the kernels of its builds, and its scope."""

import fnmatch
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal

from opdocgen.base.ranges import earliest_end
from opdocgen.model import DEFAULT_DOMAIN, OperatorKey, Schema, operator_order, qualified_name


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # A name such as "Op[1]" is also meant as it stands.
    return re.compile("|".join(f"{re.escape(pattern)}|{fnmatch.translate(pattern)}" for pattern in patterns))


def is_named(key: OperatorKey, patterns: tuple[str, ...]) -> bool:
    """Tells whether one of the names or globs, qualified or not, matches the operator."""
    if not patterns:
        return False
    domain, name = key
    matches = _any_of(patterns).fullmatch
    return bool(matches(name) or matches(qualified_name(domain, name)))


def _digest(name: str) -> str:
    is_one = re.fullmatch(r"[0-9a-f]{64}", name)  # a qualified name has a dot
    return name if is_one else hashlib.sha256(name.encode()).hexdigest()


@dataclass(frozen=True)
class Scope:
    """What a reading can speak of. It tells an operator that a release lacks from one that was not saved."""

    domains: tuple[str, ...] | None = None
    """The domains that were kept, or None for all."""
    names: tuple[str, ...] | None = None
    """The names or globs of the operators that were kept, or None for all."""
    excluded: tuple[str, ...] = ()
    """The names or globs of operators that were not kept."""
    left_out: tuple[str, ...] = ()
    """The operators that a filter dropped, each as its qualified name or as the SHA-256 of that."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    """The last opset that was kept, for each domain that was cut short."""
    providers: tuple[str, ...] | None = None
    """The providers whose kernels were kept, or None for all."""
    borrowed: bool = False
    """Whether the release holds another's copy of the schemas that both have, since format 1 saved only one copy."""

    @cached_property
    def _left_out(self) -> frozenset[str]:
        return frozenset(self.left_out)

    def covers_domain(self, domain: str) -> bool:
        return self.domains is None or domain in self.domains

    def covers_provider(self, provider: str) -> bool:
        return self.providers is None or provider in self.providers

    def covers(self, key: OperatorKey) -> bool:
        """Tells whether the reading holds this operator if the release has it."""
        domain, name = key
        full_name = qualified_name(domain, name)
        if not self.covers_domain(domain) or (self.left_out and self._left_out & {full_name, _digest(full_name)}):
            return False
        return (self.names is None or is_named(key, self.names)) and not is_named(key, self.excluded)

    def covers_version(self, domain: str, version: int) -> bool:
        return version <= self.opsets.get(domain, version)

    def unnamed(self) -> "Scope":
        """Gives the scope to publish. It can still tell what was left out, and names none of it."""
        keys = [(name[:dot], name[dot + 1 :]) for name in self.left_out for dot in range(len(name)) if name[dot] == "."]
        # An older snapshot has excluded names in place of what they stand for, and would lose that.
        unlisted = tuple(each for each in self.excluded if not any(is_named(key, (each,)) for key in keys))
        return replace(self, excluded=unlisted, left_out=tuple(sorted(set(map(_digest, self.left_out)))))

    def within(self, other: "Scope") -> "Scope":
        """Narrows this scope by a further filter. Two lists of globs cannot be joined, so the earlier one stays."""
        domains, providers = self.domains, self.providers
        if other.domains is not None:
            domains = tuple(filter(self.covers_domain, other.domains))
        if other.providers is not None:
            providers = tuple(filter(self.covers_provider, other.providers))
        opsets = dict(self.opsets)
        for domain, opset in other.opsets.items():
            opsets[domain] = min(opset, opsets.get(domain, opset))
        return Scope(
            domains=domains,
            names=other.names if self.names is None else self.names,
            excluded=tuple(dict.fromkeys(self.excluded + other.excluded)),
            left_out=tuple(sorted({*self.left_out, *other.left_out})),
            opsets=opsets,
            providers=providers,
            borrowed=self.borrowed,
        )


LOCAL_BUILD = " (local build)"
"""What follows the name of a build that is not the published one of its version."""
MAIN_VARIABLE = "main variable"
"""Stands in a typed kernel's `types` for each version's main variable, whose name may differ between versions."""


@dataclass(frozen=True, slots=True)
class Kernel:
    """One registered implementation of an operator."""

    operator: str
    """The operator's name."""
    provider: str
    """The execution provider, by its full name, such as `CPUExecutionProvider`."""
    domain: str = DEFAULT_DOMAIN
    """The operator's domain."""
    first: int = 1
    """The first version of the operator that it serves."""
    last: int | None = None
    """The last version that it serves. If that is None, it serves only the version `first`."""
    types: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """It takes any one of the listed types for each type variable, and every allowed type for one that is not here.

    A typed kernel may have the key `main variable`. With no types there, it records that the operator is unsupported.
    """
    opsets: int | str | None = None
    """A range such as `6-21` or `6+`. With it, `first` and `last` are opsets of a model, and no `last` means no end."""
    partial: bool = False
    """Whether it refuses some valid nodes of these types."""
    note: str = ""
    """What it can or cannot do, in a few words."""
    unstated: tuple[Literal["opsets", "types"], ...] = ()
    """What a vendor's table leaves open. The kernel then spans all opsets or types, and no page claims any of them."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.operator


def kernel_order(kernel: Kernel) -> tuple[object, ...]:
    place = operator_order(kernel.key), kernel.provider, kernel.first, kernel.last or 0
    return *place, sorted(kernel.types.items()), bool(kernel.opsets), kernel.partial, kernel.note, kernel.unstated


@dataclass(frozen=True, slots=True)
class Example:
    """Python code that shows an operator in use."""

    operator: str
    """The operator's name."""
    name: str
    """The title, which is unique among the operator's examples."""
    code: str
    """The Python source."""
    domain: str = DEFAULT_DOMAIN
    """The operator's domain."""
    setup: str = ""
    """The imports and helpers that must run before any of the operator's examples. A page shows them once."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.operator


@dataclass(frozen=True)
class Build:
    """One compiled form of a release. Builds of one release differ in their providers and kernels."""

    name: str
    """The distribution and its version, as in `onnxruntime-gpu 1.23.2`, or the name of a typed file."""
    platform: str = ""
    """The system and processor, as in `linux-x86_64`. It is empty where that is not known."""
    providers: tuple[str, ...] = ()
    """The providers whose kernels were listed. Of any other provider, nothing is known."""
    kernels: tuple[Kernel, ...] = ()
    """The kernels of all those providers, in `kernel_order`."""
    runtimes: tuple[str, ...] = ()
    """Those of the providers that are a runtime or converter of their own, with no CPU to fall back to."""

    @property
    def label(self) -> str:
        return f"{self.name} on {self.platform}" if self.platform else self.name

    @property
    def distribution(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def version(self) -> str:
        return self.name.removesuffix(LOCAL_BUILD).partition(" ")[2]

    @cached_property
    def kernels_by_operator(self) -> dict[OperatorKey, list[Kernel]]:
        grouped: dict[OperatorKey, list[Kernel]] = {}
        for kernel in self.kernels:
            grouped.setdefault((kernel.domain, kernel.operator), []).append(kernel)
        return grouped


@dataclass(frozen=True, slots=True)
class Limits:
    """What a runtime refuses to load, as it says itself."""

    ir_version: int | None = None
    """The newest IR version that a model may have, if that is known."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    """The newest opset of each domain that a model may import. A runtime can have schemas beyond it."""


@dataclass(frozen=True)
class Release:
    """What was read from one source. A user's file or code is a release too, mostly with no version."""

    package: str
    """`onnx`, `onnxruntime`, or the name of a user's file, module or package."""
    version: str = ""
    """The version number, if there is one."""
    schemas: tuple[Schema, ...] = ()
    """Its own copy of each version of each operator, sorted by operator and then by version."""
    builds: tuple[Build, ...] = ()
    """The builds whose kernels are known."""
    examples: tuple[Example, ...] = ()
    """The examples that come with it."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    """The newest version of any schema in each domain of the whole release, whatever the scope."""
    limits: Limits = field(default_factory=Limits)
    """What it can load, if it is a runtime."""
    scope: Scope = field(default_factory=Scope)
    """Which part of the release this is."""
    has_text: bool = True
    """False for a wheel that was built without the descriptions of operators, inputs and outputs."""
    unlisted_providers: tuple[str, ...] = ()
    """Providers that the build has, but whose kernels it could not list on this machine. Snapshots do not keep this."""
    notes: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """The notes that a typed file has inside its operators, still unchecked. Snapshots do not keep them."""

    @property
    def name(self) -> str:
        return self.package

    @property
    def label(self) -> str:
        return f"{self.package} {self.version}".strip()

    @property
    def is_local_build(self) -> bool:
        """Whether it is known not to be the published release of its version."""
        return bool(self.builds) and self.builds[0].name.endswith(LOCAL_BUILD)

    @property
    def providers(self) -> tuple[str, ...]:
        return tuple(sorted({provider for build in self.builds for provider in build.providers}))

    @cached_property
    def versions_by_operator(self) -> dict[OperatorKey, dict[int, Schema]]:
        grouped: dict[OperatorKey, dict[int, Schema]] = {}
        for schema in self.schemas:
            grouped.setdefault((schema.domain, schema.name), {})[schema.version] = schema
        return grouped

    def newest_saved_opset(self, domain: str) -> int:
        """Gives the last opset of the domain that this reading knows, or 0."""
        if not self.scope.covers_domain(domain):
            return 0
        return earliest_end(self.opsets.get(domain), self.scope.opsets.get(domain)) or 0

    def newest_loadable_opset(self, domain: str) -> int | None:
        """Gives the opset past which none of its kernels can be used, or None if there is no such bound."""
        if domain in self.limits.opsets:
            return self.limits.opsets[domain]
        # A reading with no limits is an old snapshot. No onnxruntime loads an opset that it has no schemas for.
        return self.opsets.get(domain) if self.package == "onnxruntime" else None


def first_runtime(releases: Iterable[Release]) -> Release | None:
    """Finds the first release of onnxruntime. Of several, that one defines the schemas and is being documented."""
    return next((release for release in releases if release.package == "onnxruntime"), None)
