"""The formats. Each is a function from a site to text, and does no I/O.

A run that finds its rendering in the cache needs neither Jinja nor the page model, which are slow to import. So the
modules of this folder import those two for type checking only.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from opdocgen.base import unknown
from opdocgen.base.files import relative_address
from opdocgen.formats import autodoc, docfx, html, json, markdown, sphinx, upstream
from opdocgen.formats.inventory import INVENTORY
from opdocgen.formats.overrides import Overrides, overrides_in
from opdocgen.history.published import warn_if_newer
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.merging import with_releases
from opdocgen.model.schema import OperatorKey
from opdocgen.notes import Note, NoteImage
from opdocgen.pages import Identity
from opdocgen.text import Span

if TYPE_CHECKING:
    from opdocgen.compatibility import ModelSummary
    from opdocgen.formats.templating import Templates
    from opdocgen.pages.site import Site


class Format(Struct, frozen=True):
    """One value of `--format`."""

    name: str
    render: Callable[[Site, Templates], str | Iterable[tuple[str, str]]]
    """Gives the text of the one file, or the path and the text of each file of the folder."""
    markup: str
    """What the filters of its templates write."""
    file: str = ""
    """The usual name of a one-file format's file. It is empty for a folder."""
    wrote: Callable[[str], bool] | None = None
    """Tells a text of this one-file format, which it may replace."""
    covers: Callable[[Operator], bool] | None = None
    """Picks the operators to show, unless `--domains` does."""
    shows_built_in_data: bool = False
    """Whether it shows the built-in notes, and the built-in history unless that is turned off or replaced."""
    takes_named_wheels: bool = False
    """Whether, though it shows no built-in data, it takes from there the providers that `--providers` names."""
    types_link: Span | None = None
    """Only a whole site has this link to its page of data types. Its index has a title, and tells of `--model`."""
    way_to_top: str = "../"
    """The path from an operator's page to the top of the folder."""
    page_address: Callable[[str], str] | None = None
    """Gives the address of an operator's page from its path, as another operator's page links to it."""
    providers_in: Callable[[str], set[str]] = lambda _: set()
    """Finds the providers that an existing file has sections for, which a run must not drop unasked."""
    prepare: Callable[[Templates], None] | None = None
    """Does the part of the work that needs no schemas, for a caller that is waiting for them anyway."""

    @property
    def is_site(self) -> bool:
        return self.types_link is not None

    def templates(self, overrides: Overrides | None) -> Templates:
        from opdocgen.formats.templating import Templates

        return Templates(import_module(f"opdocgen.text.{self.markup}"), overrides)

    def run(
        self,
        catalog: Catalog,
        history: Sequence[Catalog] | None,
        templates: Templates,
        notes: dict[OperatorKey, Note] | None = None,
        folder: Path = Path(),
        model: ModelSummary | None = None,
        identity: Identity | None = None,
    ) -> dict[str, str]:
        """Gives the text of each file. A `history` of None is the built-in one.

        A one-file format loads images from where they are, as seen from `folder`.
        """
        from opdocgen.notes.applying import Notes
        from opdocgen.notes.showing import Addresses
        from opdocgen.pages.site import Site

        def image_target(image: NoteImage) -> str:
            if self.file:
                return relative_address(image.path, folder)
            return self.way_to_top + image.copy_path

        if history is None and not self.shows_built_in_data:
            history = ()
        shown = Notes(notes or {}, with_built_in=self.shows_built_in_data)
        has_roles = self.is_site and self.markup == "rst"
        suffix = {"markdown": ".md", "html": ".html", "docfx": ".yml"}.get(self.name, "")
        addresses = Addresses(image_target, self.page_address, has_roles, self.types_link, suffix)
        site = Site(catalog, history, shown, addresses, model=model, identity=identity)
        result = self.render(site, templates)
        return {self.file: result} if isinstance(result, str) else dict(result)


_ALL = (
    Format(
        "markdown",
        markdown.render,
        "markdown",
        shows_built_in_data=True,
        types_link=Span("link", sphinx.TYPES_LINK.text, "../types.md"),
        page_address="../{}.md".format,
        prepare=markdown.prepare,
    ),
    Format(
        "html",
        html.render,
        "html",
        shows_built_in_data=True,
        types_link=Span("link", sphinx.TYPES_LINK.text, "../types.html"),
        page_address="../{}.html".format,
    ),
    Format(
        "changelog", markdown.changelog, "markdown", "CHANGELOG.md", markdown.is_changelog, shows_built_in_data=True
    ),
    Format("summary", markdown.summary, "markdown", "SUMMARY.md", markdown.is_summary),
    Format("support", markdown.support, "markdown", "SUPPORT.md", markdown.is_support, shows_built_in_data=True),
    Format("json", json.render, "markdown", "operators.json", json.is_snapshot),  # with no template, any markup will do
    Format(
        "support-data", json.support_data, "markdown", "support.json", json.is_support_data, shows_built_in_data=True
    ),
    Format("sphinx", sphinx.render, "rst", shows_built_in_data=True, types_link=sphinx.TYPES_LINK),
    Format("autodoc", autodoc.render, "rst", shows_built_in_data=True, way_to_top=""),
    Format("docfx", docfx.render, "markdown", shows_built_in_data=True, page_address=docfx.page_address),
    Format(
        "onnxruntime-contrib",
        upstream.contrib,
        "markdown",
        "ContribOperators.md",
        upstream.is_contrib_file,
        upstream.is_contrib,
    ),
    Format(
        "onnxruntime-kernels",
        upstream.kernels,
        "markdown",
        "OperatorKernels.md",
        upstream.is_kernels_file,
        takes_named_wheels=True,
        providers_in=upstream.providers_in_kernels_file,
    ),
    Format(
        "onnx-operators",
        upstream.operators,
        "markdown",
        "Operators.md",
        upstream.is_operators_file,
        upstream.is_in_onnx_docs,
    ),
    Format(
        "onnx-changelog",
        upstream.changelog,
        "markdown",
        "Changelog.md",
        upstream.is_changelog_file,
        upstream.is_in_onnx_docs,
    ),
)
FORMATS = {each.name: each for each in _ALL}


def get_format(name: str) -> Format:
    if name.strip().lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.strip().lower()]


def render(
    catalog: Catalog,
    format: str = "markdown",
    *,
    templates: str | os.PathLike[str] | None = None,
    history: Sequence[Catalog] | None = None,
) -> dict[str, str]:
    """Gives the text of each file, by its relative path. Nothing is written.

    `history` is a list of earlier catalogs, oldest first. By default it is the built-in history of onnxruntime.
    """
    chosen, overrides = get_format(format), overrides_in(templates)
    earlier = None if history is None else [with_releases(each) for each in history]
    if earlier is None and chosen.shows_built_in_data:
        warn_if_newer(catalog)
    texts = chosen.run(with_releases(catalog), earlier, chosen.templates(overrides))
    return {name: text for name, text in texts.items() if name != INVENTORY}  # that file is no text once it is packed
