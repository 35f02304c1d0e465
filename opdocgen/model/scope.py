"""Which part of a release was kept."""

import fnmatch
import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from opdocgen.model.schema import OperatorKey, qualified_name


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
