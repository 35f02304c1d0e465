"""What one source holds besides its schemas."""

from dataclasses import dataclass, field

from opdocgen.catalog.schema import DEFAULT_DOMAIN


@dataclass(frozen=True, slots=True)
class Kernel:
    """One registration of an implementation. It takes any one of the listed types for each key."""

    operator: str
    provider: str
    domain: str = DEFAULT_DOMAIN
    first: int = 1
    last: int | None = None
    types: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Example:
    """Python code that shows an operator in use."""

    operator: str
    name: str
    code: str
    domain: str = DEFAULT_DOMAIN


@dataclass(frozen=True, slots=True)
class Package:
    """A source that was read: the providers whose kernels it listed, and its newest opset per domain."""

    name: str
    version: str = ""
    providers: tuple[str, ...] = ()
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    has_text: bool = True
