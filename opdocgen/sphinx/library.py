"""What a directive asks for, and the sites of one build that answer it. Each is loaded once."""

import os
import re
import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath

from msgspec import Struct
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from opdocgen import pages
from opdocgen.base import OpdocgenError, cache, conversion, documents
from opdocgen.base.files import InputTracker, expanded, relative_address
from opdocgen.changes.report import report
from opdocgen.changes.schemas import between_opsets
from opdocgen.formats import Overrides, built_in_digest, overrides_in
from opdocgen.formats.sphinx import ADDRESSES, EARLIER, NOTES, SNAPSHOT, page_names
from opdocgen.formats.templating import Templates
from opdocgen.history.published import warn_if_newer
from opdocgen.model import Schema
from opdocgen.model.catalog import Catalog, Operator, find, version_at
from opdocgen.notes import Note, NoteImage, Notes
from opdocgen.notes.showing import Addresses
from opdocgen.pages import Content
from opdocgen.pages.changelog import changelog_of
from opdocgen.pages.indexes import type_blocks
from opdocgen.pages.matrix import matrix_blocks
from opdocgen.pages.site import Site
from opdocgen.selection import Selection, check_opset, operators_across
from opdocgen.sources import Loader, load_notes
from opdocgen.sources.specs import anchor_spec
from opdocgen.text import Block, Section, paragraph, rst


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
            found = report(step.entries, site.link, is_changelog=True)
            found = found or paragraph(f"No changes from opset {step.old} to {step.new}.")
            blocks += [Section(f"Opset {step.old} → {step.new}", tuple(found))] if len(steps) > 1 else found
        return templates.of(blocks)


@dataclass(frozen=True, slots=True)
class ReleaseRequest:
    """What one release did."""

    release: str

    def render(self, site: Site, templates: Answering) -> Answer:
        changelog = changelog_of(site)
        chapters = (each for each in changelog.releases if each.step == self.release)
        return templates.of([block for chapter in chapters for block in changelog.blocks(chapter)])


Request = OperatorRequest | TableRequest | ChangelogRequest | ReleaseRequest


logger = logging.getLogger("opdocgen.sphinx")
_DIRECTIVE = re.compile(rb"\.\. +onnx:|\{onnx:(?!op\})")
# Kept outside the environment, which is pickled. Forked readers inherit it.
_libraries: dict[Path, "Library"] = {}


def _as_list(specs: str | Iterable[str | os.PathLike[str]]) -> list[str]:
    return [specs] if isinstance(specs, str) else [os.fspath(each) for each in specs]


def _saved_notes(path: Path) -> list[Note]:
    if not path.is_file():
        return []
    with documents.located(path):
        return list(conversion.build(documents.read(path), tuple[Note, ...]))


class Library:
    """Answers the directives' requests, from the project's sources or from a generated folder's snapshot."""

    def __init__(self, app: Sphinx) -> None:
        self._source_folder, self._conf_folder = Path(app.srcdir), Path(app.confdir or app.srcdir)
        self._sources = _as_list(app.config.opdocgen_sources)
        self._history = app.config.opdocgen_history
        self._notes = app.config.opdocgen_notes
        templates = app.config.opdocgen_templates
        self._overrides = self._conf_folder / expanded(templates) if templates else None
        self._sites: dict[Path | None, Site | OpdocgenError] = {}
        self._states: dict[Path | None, str] = {}
        self._page_names = lru_cache(maxsize=None)(page_names)

    @cached_property
    def templates(self) -> Answering:
        return Answering(overrides_in(self._overrides))

    def _snapshot(self, docname: str) -> Path | None:
        """Finds the snapshot of a generated page. Such pages bring their own schemas, so that they need no setting."""
        for folder in PurePosixPath(docname).parents:
            if (path := self._source_folder / folder / SNAPSHOT).is_file():
                site = self._site_or_error(path)
                if isinstance(site, OpdocgenError):
                    return path
                if str(PurePosixPath(docname).relative_to(folder)) in self._page_names(site):
                    return path
        return None

    def is_generated(self, docname: str) -> bool:
        return self._snapshot(docname) is not None

    def _load(self, snapshot: Path | None) -> Site:
        loader = Loader(self._conf_folder)
        if snapshot is not None:
            earlier = sorted(snapshot.parent.glob(EARLIER.replace("{:03}", "*")))
            notes = Notes({note.key: note for note in _saved_notes(snapshot.with_name(NOTES))})
            catalogs = loader.load_each(list(map(str, earlier))) or None
            return Site(Content(loader.load([str(snapshot)]), catalogs, notes), ADDRESSES)
        catalog = loader.load(self._anchored(self._sources))
        written = load_notes(self._notes and self._conf_folder / expanded(self._notes), catalog, InputTracker())
        history: list[Catalog] | None = None if self._history else []
        if self._history is True:
            warn_if_newer(catalog)
        if not isinstance(self._history, bool):
            history = loader.load_each(self._anchored(_as_list(self._history)))
        return Site(Content(catalog, history, Notes(written)), Addresses(self._image_target, has_roles=True))

    def _image_target(self, image: NoteImage) -> str:
        """Sphinx takes a path with a slash in front from the top of the source folder, and copies the file."""
        return "/" + relative_address(image.path, self._source_folder)

    def _anchored(self, specs: list[str]) -> list[str]:
        return [anchor_spec(spec, self._conf_folder) for spec in specs]

    def _site_or_error(self, snapshot: Path | None) -> Site | OpdocgenError:
        if snapshot not in self._sites:
            logger.info("opdocgen: reading %s", snapshot or ", ".join(self._sources))
            try:
                self._sites[snapshot] = self._load(snapshot)
            except OpdocgenError as error:
                self._sites[snapshot] = error
        return self._sites[snapshot]

    def site(self, docname: str) -> Site:
        site = self._site_or_error(self._snapshot(docname))
        if isinstance(site, OpdocgenError):
            raise site
        return site

    def state(self, docname: str) -> str:
        """Gives a digest that stays the same as long as the answer to every request of the document does."""
        snapshot = self._snapshot(docname)
        if snapshot not in self._states:
            site = self._site_or_error(snapshot)
            content: object = str(site)
            if isinstance(site, Site):
                content = site.readings, site.earlier is None, ascii(site.notes)
            # Only rendering shows which of a user's files it reads, so with any, each build asks every request again.
            templates = uuid.uuid4().hex if self._overrides else built_in_digest()
            self._states[snapshot] = cache.digest(content, templates, cache.code_digest())
        return self._states[snapshot]

    def answer(self, docname: str, request: Request) -> Answer | OpdocgenError:
        try:
            return request.render(self.site(docname), self.templates)
        except OpdocgenError as error:
            return error


def library_of(env: BuildEnvironment) -> Library:
    return _libraries[Path(env.srcdir)]


def start_build(app: Sphinx, env: BuildEnvironment, *_: Collection[str]) -> list[str]:
    _libraries[Path(env.srcdir)] = Library(app)
    return []


def load_before_forking(_: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    """Loads the schemas once, where each parallel reader would otherwise load them for itself."""
    for docname in docnames:
        if _DIRECTIVE.search(Path(env.doc2path(docname)).read_bytes()):
            library_of(env).state(docname)
