"""The variable `site` of every template, from which each page takes what it says, and its opsets and releases."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from msgspec import Struct, structs

from opdocgen.base.files import file_names, relative_address
from opdocgen.changes.releases import ReleaseSet
from opdocgen.changes.schemas import compare, version_entry
from opdocgen.changes.wording import Line, lines
from opdocgen.history import published
from opdocgen.history.operators import History
from opdocgen.history.published import as_published, other_wheels
from opdocgen.history.revisions import read_ahead
from opdocgen.history.support import ProviderHistory
from opdocgen.model import DEFAULT_DOMAIN, PACKAGES, OperatorKey, Schema, members_of
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Coverage, KernelSet, kernel_sets
from opdocgen.model.merging import narrowed
from opdocgen.model.release import Release, Scope
from opdocgen.notes import with_notes
from opdocgen.notes.showing import Addresses, PageNotes, SiteLinks
from opdocgen.pages import Content
from opdocgen.selection import Selection
from opdocgen.text import Block, Inline, Span
from opdocgen.text.parser import prose

_OF_OPSETS = (
    "A model imports one opset of each domain that it uses. The IR version is the one that the opset came with."
)


_OF_RELEASES = "A release refuses a model whose IR version or opset is past these, whatever its nodes are."


class ReleaseRow(Struct, frozen=True):
    """One opset, or one release of onnxruntime."""

    name: str
    """As in "Opset 17" and "onnxruntime 1.22.1"."""
    anchor: str
    cells: list[str]
    facts: str
    """The cells as a sentence."""


class ReleaseTable(Struct, frozen=True):
    title: str
    anchor: str
    introduction: str
    columns: list[str]
    rows: list[ReleaseRow]
    """Newest first."""
    domain: str = ""
    """That of the opsets. It is empty for the releases."""


def _first_runtime(cpu: ProviderHistory, domain: str, opset: int) -> str:
    position = cpu.first_to_load(domain, opset)
    if position is None:
        return f"none up to {cpu.entries[-1].version}"
    return cpu.entries[position].version + ("" if position else " or earlier")


def _opset_table(domain: str, newest: int, cpu: ProviderHistory | None) -> ReleaseTable:
    rows = []
    prefix, suffix = ("", "") if domain == DEFAULT_DOMAIN else (f"{domain}-", f" of {domain}")
    for line in reversed(published.onnx_opsets().values()):
        if line.domain != domain or line.opset > newest:
            continue
        cells = [str(line.opset), line.release, str(line.ir_version)]
        facts = f"It came with onnx {line.release} and IR version {line.ir_version}."
        if cpu:
            cells.append(_first_runtime(cpu, domain, line.opset))
            facts += f" The first onnxruntime to load it: {cells[-1]}."
        rows.append(ReleaseRow(f"Opset {line.opset}{suffix}", f"{prefix}opset-{line.opset}", cells, facts))
    columns = ["Opset", "onnx", "IR version", *(["First onnxruntime"] if cpu else [])]
    return ReleaseTable(f"Opsets of {domain}", f"opsets-{domain}", _OF_OPSETS, columns, rows, domain)


def _release_row(release: Release, domains: Sequence[str]) -> ReleaseRow:
    limits = release.limits
    cells = [release.version, str(limits.ir_version), *(str(limits.opsets.get(domain, "")) for domain in domains)]
    facts = f"It loads up to IR version {limits.ir_version} and opset {limits.opsets.get(DEFAULT_DOMAIN)}."
    return ReleaseRow(f"onnxruntime {release.version}", f"onnxruntime-{release.version}", cells, facts)


def release_tables(
    opsets: Mapping[str, int], cpu: ProviderHistory | None, release_sets: Sequence[ReleaseSet]
) -> list[ReleaseTable]:
    """`opsets` are the newest of each documented domain, and `release_sets` the releases up to the documented one."""
    if cpu:
        # A model of contrib operators imports ai.onnx too.
        opsets = {DEFAULT_DOMAIN: cpu.entries[-1].limits[DEFAULT_DOMAIN], **opsets}
    tables = [table for domain, newest in opsets.items() if (table := _opset_table(domain, newest, cpu)).rows]
    if cpu:
        known = {entry.version for entry in cpu.entries}
        domains = [table.domain for table in tables if table.domain in cpu.entries[-1].limits]
        rows = [_release_row(each.releases[0], domains) for each in reversed(release_sets) if each.version in known]
        columns = ["onnxruntime", "IR version", *(f"Opset of {domain}" for domain in domains)]
        tables.append(ReleaseTable("Releases of onnxruntime", "onnxruntime", _OF_RELEASES, columns, rows))
    return tables


class Site:
    """All that the pages of one catalog are made from, and where they lie.

    `catalog`, `domains`, `path`, `changes` and `kernels` are documented, so users' templates rely on them.
    """

    def __init__(
        self,
        content: Content,
        addresses: Addresses | None = None,
        opsets: Mapping[str, int] | None = None,
        *,
        is_plain: bool = False,
    ) -> None:
        """`opsets` are those that the reader has asked about, which by default are where the catalog was cut short.

        `is_plain` is for `show`, which prints one version alone, where nothing can be folded, drawn or linked to.
        """
        catalog = content.catalog
        self.earlier, self.notes = content.earlier, content.notes
        self.model, self.identity = content.model, content.identity
        self.addresses = addresses or Addresses(lambda image: relative_address(image.path, content.folder))
        self.opsets = opsets or (catalog.releases[0].scope.opsets if catalog.releases else {})
        self.is_plain = is_plain
        self.bare = as_published(catalog) if self.earlier is None else catalog
        """The catalog without notes, which is saved and compared. A published release has its stored CPU kernels."""
        self.catalog = with_notes(self.bare, self.notes)
        self.domains = self.catalog.domains
        self.other_wheels = other_wheels(self.bare) if self.earlier is None else []
        self.kernel_sets = kernel_sets([*self.catalog.releases, *self.other_wheels])
        self._summaries: dict[OperatorKey, Inline] = {}

    @cached_property
    def _bare_operators(self) -> dict[OperatorKey, Operator]:
        return {operator.key: operator for operator in self.bare.operators}

    def _bare_operator(self, operator: Operator) -> Operator:
        return self._bare_operators[operator.key] if self.notes.completing(operator.latest) else operator

    def bare_version(self, operator: Operator, schema: Schema) -> tuple[Operator, Schema]:
        bare = self._bare_operator(operator)
        return bare, bare.at(schema.version) or schema

    def notes_on(self, operator: Operator) -> PageNotes:
        return PageNotes(self.notes.on(operator.latest), self._links)

    @cached_property
    def _links(self) -> SiteLinks:
        return self._links_by(self.addresses)

    def _links_by(self, addresses: Addresses) -> SiteLinks:
        notes = self.notes.written | {note.key: note for note in self.identity.landings}
        return SiteLinks(notes, self.by_name, addresses, self.path, self._find_page)

    def _find_page(self, page: str) -> str | None:
        domain, _, name = page.rpartition("/")
        if domain:
            folders = {each.casefold(): self.folder(each) for each in self.domains}
            return f"{folders[domain.casefold()]}/{name}" if domain.casefold() in folders else None
        return None if name == "releases" and not self.release_tables else name

    @cached_property
    def history(self) -> History:
        is_bare = self.catalog is self.bare
        bare_kernels = self.kernel_sets if is_bare else kernel_sets([*self.bare.releases, *self.other_wheels])
        return History(self.bare, self.earlier, bare_kernels)

    @cached_property
    def by_name(self) -> dict[str, Operator]:
        return {operator.qualified_name: operator for operator in self.catalog.operators}

    @property
    def readings(self) -> list[tuple[Release, ...]]:
        """Everything that the pages are made from."""
        return [catalog.releases for catalog in (*(self.earlier or ()), self.bare)]

    @cached_property
    def documented_keys(self) -> set[OperatorKey]:
        """The operators that have a page, and those that the changelog names because they are gone."""
        keys = {operator.key for operator in self.catalog.operators}
        for timeline in self.history.timelines.values():
            keys.update(timeline.keys)
        return keys

    def narrowed(self, operators: Sequence[Operator]) -> "Site":
        """Gives a site of these operators alone, with no earlier releases."""
        kept = []
        for operator in operators:
            versions = tuple(self.bare_version(operator, schema)[1] for schema in operator.versions)
            kept.append(replace(operator, versions=versions))
        return Site(Content(narrowed(self.bare, kept), (), self.notes), self.addresses)

    def selected(self, selection: Selection) -> "Site":
        selection = structs.replace(selection, history=self.earlier is None)
        return Site(Content(selection.apply(self.bare), self.earlier, self.notes), self.addresses)

    @cached_property
    def _folders(self) -> dict[str, str]:
        return file_names(self.domains)

    @cached_property
    def _stems(self) -> dict[OperatorKey, str]:
        stems = {}
        for domain, operators in self.domains.items():
            for name, stem in file_names(operator.name for operator in operators).items():
                stems[domain, name] = stem
        return stems

    def folder(self, domain: str) -> str:
        return self._folders[domain]

    def stem(self, operator: Operator) -> str:
        return self._stems[operator.key]

    def path(self, operator: Operator) -> str:
        """Gives the path of an operator's page, from the top of the output folder and without a suffix."""
        return f"{self.folder(operator.domain)}/{self.stem(operator)}"

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """Tells how a version differs from the one before it."""
        return lines(version_entry(*self.bare_version(operator, schema)).changes)

    def kernels(self, operator: Operator, schema: Schema) -> list[Coverage]:
        return [found for kernel_set in self.kernel_sets for found in kernel_set.coverage(schema)]

    def landing(self, domain: str = "") -> list[Block]:
        """Gives the user's text for the top of a domain's index, or of the home page."""
        notes = [note for note in self.identity.landings if note.domain == domain]
        return PageNotes(
            notes, self._links if domain else self._links_by(structs.replace(self.addresses, top=""))
        ).text()

    def summary(self, operator: Operator) -> Inline:
        if operator.key not in self._summaries:
            self._summaries[operator.key] = self.notes_on(operator).summary(
                self.bare_version(operator, operator.latest)[1]
            )
        return self._summaries[operator.key]

    @property
    def types_link(self) -> Span:
        return self._links.to_page("the number of a data type", "types", "")

    @property
    def key_link(self) -> Span:
        return self._links.to_page("How to read this", "index", "#support")

    def link(self, operator: Operator, words: str, version: int | None = None, top: str | None = "../") -> Inline:
        return self._links.to_version(operator, words, version, top)

    def kernel_sets_for(self, operators: Sequence[Operator]) -> Sequence[KernelSet]:
        """Gives the builds to speak of. For a user's own operators with no kernels there are none."""
        for operator in operators:
            if operator.latest.source in PACKAGES or any(each.rows(operator.key) for each in self.kernel_sets):
                return self.kernel_sets
        return []

    @cached_property
    def release_tables(self) -> list[ReleaseTable]:
        """There are none without the built-in history, or for a user's own operators."""
        if self.earlier is not None:
            return []
        standard = {each.domain for each in self.bare.operators if each.latest.defined_by == "onnx"}
        opsets = {domain: newest for domain, newest in self.bare.opsets.items() if domain in standard}
        return release_tables(opsets, self.history.cpu, self.history.runtime_releases(Scope(domains=())))


def work_ahead(domains: Collection[str], releases: Iterable[Release]) -> Iterator[None]:
    """Fills the caches of the history and of parsed texts for these domains, or for all, in steps that are short.

    onnxruntime is read long before onnx, and has copies of most of its texts.
    """
    yield from read_ahead(domains)
    for release in releases:
        for (domain, _), versions in release.versions_by_operator.items():
            if not domains or domain in domains:
                for schema in versions.values():
                    for text in (schema.doc, *(member.description for member in members_of(schema))):
                        prose(text, schema)
                for old, new in pairwise(versions.values()):
                    lines(compare(old, new))
                yield
