"""Which part of a release was kept."""

import fnmatch
import re
from dataclasses import dataclass, field
from functools import cache, cached_property

from opdocgen.catalog.schema import OperatorKey, qualified_name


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
    """The qualified names of operators that some other filter dropped, such as one by type."""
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
        if not self.covers_domain(domain) or qualified_name(domain, name) in self._left_out:
            return False
        return (self.names is None or is_named(key, self.names)) and not is_named(key, self.excluded)

    def covers_version(self, domain: str, version: int) -> bool:
        return version <= self.opsets.get(domain, version)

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
