"""What a project documents where, and what its directives asked for. It is pickled with Sphinx's environment."""

from collections.abc import Set
from dataclasses import dataclass, field

from sphinx.environment import BuildEnvironment

from opdocgen.base import OpdocgenError
from opdocgen.base.cache import digest
from opdocgen.model import DEFAULT_DOMAIN, qualified_name
from opdocgen.sphinx.library import Answer, Request


@dataclass(frozen=True, slots=True)
class Location:
    """Where one version of an operator is documented."""

    domain: str
    name: str
    version: int
    until: int | None
    is_reference: bool
    """Whether its page is a generated one. Links prefer that to a guide that shows the operator too."""
    pinned: bool
    """Whether the directive named an opset. A link with no version prefers a place that did not."""
    docname: str
    line: int
    anchor: str
    members: dict[tuple[str, str], str] = field(hash=False)
    """The anchor of each attribute, input and output, by its kind and name."""


@dataclass(slots=True)
class Page:
    """What one document asked for, and what it documents."""

    state: str
    """The library's state when the answers were given."""
    answers: list[tuple[Request, str]] = field(default_factory=list)
    """Each request of the page, with a digest of its answer."""
    places: list[Location] = field(default_factory=list)


def answer_digest(answer: Answer | OpdocgenError) -> str:
    return digest(str(answer) if isinstance(answer, OpdocgenError) else answer)


def _precedence(place: Location) -> tuple[object, ...]:
    return (
        place.domain != DEFAULT_DOMAIN,
        place.domain,
        not place.is_reference,
        place.pinned,
        -place.version,
        place.docname,
    )


class Inventory:
    """The pages of a project, by their document names."""

    def __init__(self) -> None:
        self.pages: dict[str, Page] = {}
        self._targets: dict[str, Location] | None = None

    def note_answer(self, docname: str, state: str, request: Request, answer: Answer | OpdocgenError) -> None:
        self.pages.setdefault(docname, Page(state)).answers.append((request, answer_digest(answer)))

    def note_place(self, place: Location) -> None:
        self.pages[place.docname].places.append(place)
        self._targets = None

    def forget(self, docname: str) -> None:
        self.pages.pop(docname, None)
        self._targets = None

    def merge(self, other: "Inventory", docnames: Set[str]) -> None:
        """Takes in the pages that a parallel reader has read."""
        for docname in docnames & other.pages.keys():
            self.pages[docname] = other.pages[docname]
        self._targets = None

    @property
    def places(self) -> list[Location]:
        return sorted((place for page in self.pages.values() for place in page.places), key=_precedence)

    def find(self, name: str) -> Location | None:
        """A number after the name is a version, or else an opset at which one is in effect."""
        operator, _, opset = name.rpartition("-")
        if name in self.targets or not (opset.isascii() and opset.isdigit() and operator in self.targets):
            return self.targets.get(name)
        own, number = self.targets[operator], int(opset[:9])
        versions = (each for each in self.places if (each.domain, each.name) == (own.domain, own.name))
        return next((each for each in versions if each.version <= number <= (each.until or number)), None)

    def find_member(self, kind: str, name: str) -> tuple[Location, str] | None:
        """Takes a name such as `Resize-13.mode`. A member's own name may have dots too."""
        for dot in (at for at, sign in enumerate(name) if sign == "."):
            if (place := self.find(name[:dot])) and (anchor := place.members.get((kind, name[dot + 1 :]))):
                return place, anchor
        return None

    @property
    def targets(self) -> dict[str, Location]:
        """The places by every name that leads to one. Which of two rivals wins does not depend on the reading order."""
        if self._targets is None:
            places = self.places
            qualified = [(qualified_name(place.domain, place.name), place) for place in places]
            bare = [(place.name, place) for place in places]
            self._targets = {}
            for name, place in qualified + bare:
                self._targets.setdefault(name, place)
                self._targets.setdefault(f"{name}-{place.version}", place)
        return self._targets


def inventory_of(env: BuildEnvironment) -> Inventory:
    inventory: Inventory = env.domaindata["onnx"]["inventory"]
    return inventory
