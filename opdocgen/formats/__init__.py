"""The formats. Each is a function from a site to the content of its files, and does no I/O.

A run that finds its files in the cache needs neither Jinja nor the pages, which are slow to import. So a format's
module is imported only to render. It names its `MARKUP`, and that of a folder its `ADDRESSES`.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from itertools import islice
from json import loads
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from opdocgen.base import OpdocgenError, cache, log, unknown
from opdocgen.base.files import InputTracker, expanded
from opdocgen.history.published import warn_if_newer
from opdocgen.model import is_standard
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.merging import with_releases
from opdocgen.notes import Notes
from opdocgen.pages import NOTICE, Content
from opdocgen.sources import load_notes

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates


_BLOCK = re.compile(rb"\{%[-+]?\s*block\s+(\w+)")
_MOST_FILES_SEARCHED = 1000
STATIC_FOLDER = "html/static"


def built_in_folder() -> Path:
    return Path(str(import_module("opdocgen.templates").__file__)).parent


def built_in_digest() -> str:
    return cache.digest_folder(built_in_folder())


class Overrides:
    """The folder that `--templates` names."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Warns of overrides that would have no effect."""
        self.used = InputTracker()
        """What the folder held under each name that a rendering asked for. No other file can affect the output."""
        self.folder = Path(expanded(folder))
        if not self.folder.is_dir():
            raise OpdocgenError(f"the template folder {self.folder} does not exist; check its path")
        names = sorted(path.relative_to(built_in_folder()).as_posix() for path in built_in_folder().rglob("*.jinja"))
        self.all = InputTracker()
        """What the folder holds under the name of each built-in template, for whichever format."""
        overridden = {name: text for name in names if (text := self.all.read_if_there(self.folder / name)) is not None}
        for name, text in overridden.items():
            self._warn_of_unknown_blocks(name, text)
        if not (overridden or (self.folder / STATIC_FOLDER).is_dir()):
            self._warn_of_misplaced(names)

    @property
    def states(self) -> dict[bytes, str]:
        return {bytes(path.relative_to(self.folder)): state for path, state in self.used.states.items()}

    def unchanged(self, states: Mapping[bytes, str]) -> bool:
        return self.all.unchanged({self.folder / os.fsdecode(name): state for name, state in states.items()})

    def _warn_of_unknown_blocks(self, name: str, theirs: bytes) -> None:
        """Warns of a block that the parent lacks, which Jinja would pass over without a word."""
        ours = (built_in_folder() / name).read_bytes()
        if f"default/{name}".encode() not in theirs or b"{% extends" in ours:
            return
        known = [block.decode() for block in _BLOCK.findall(ours)]
        for block in map(bytes.decode, _BLOCK.findall(theirs)):
            if block not in known:
                log.warning("%s: %s", self.folder / name, unknown("block", block, known))

    def _warn_of_misplaced(self, built_in: list[str]) -> None:
        files = [path for path in islice(self.folder.rglob("*"), _MOST_FILES_SEARCHED) if path.is_file()]
        if files:
            likeliest = min(files, key=lambda path: (path.suffix != ".jinja", path))
            hint = unknown("name", likeliest.relative_to(self.folder).as_posix(), built_in, "see the manual")
            log.warning("nothing in %s overrides a template: %s", self.folder, hint)


def overrides_in(folder: str | os.PathLike[str] | None) -> Overrides | None:
    return Overrides(folder) if folder else None


KERNELS_FORMAT = "onnxruntime-kernels"


class Format(Struct, frozen=True):
    """One value of `--format`."""

    name: str
    function: str
    """Its module and name. It gives the text of the one file, or the path and the content of each file."""
    file: str = ""
    """The usual name of a one-file format's file. It is empty for a folder."""
    wrote: Callable[[str], bool] | None = None
    """Tells a text of this one-file format, which it may replace."""
    covers: Callable[[Operator], bool] | None = None
    """Picks the operators to show, unless `--domains` does."""
    shows_built_in_data: bool = True
    """Whether it shows the built-in notes, and the built-in history unless that is turned off or replaced."""
    is_site: bool = False
    """Whether it has a home page, with a title and a word on `--model`."""

    @property
    def _module(self) -> ModuleType:
        return import_module(f"opdocgen.formats.{self.function.partition('.')[0]}")

    def templates(self, overrides: Overrides | None) -> "Templates":
        """Does the part of the work that needs no schemas."""
        from opdocgen.formats.templating import Templates

        templates = Templates(self._module.MARKUP, overrides)
        for name in () if self.file else getattr(self._module, "TEMPLATES", ()):
            templates.compile_ahead(name)
        return templates

    def render(self, content: Content, templates: "Templates") -> Iterable[tuple[str, str | bytes]]:
        from opdocgen.pages.site import Site

        if not self.shows_built_in_data:
            notes = Notes(content.notes.written, with_built_in=False)
            content = structs.replace(content, earlier=content.earlier or (), notes=notes)
        site = Site(content, None if self.file else self._module.ADDRESSES)
        result = getattr(self._module, self.function.partition(".")[2])(site, templates)
        return [(self.file, result)] if self.file else iter(result)


def _is_support_data(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"format_version": *\d+,\s*"providers": *\[', text))


def _is_snapshot(text: str) -> bool:
    """Tells a snapshot by its format version. Its start is enough, since a merge may have damaged the rest."""
    if re.match(r'\s*\{\s*"format_version": *\d+,\s*"packages": *\[', text):
        return True
    try:
        data = loads(text)  # a formatter may have sorted the keys
    except (ValueError, RecursionError):
        return False
    return isinstance(data, dict) and {"format_version", "packages"} <= data.keys()


def _is_summary(text: str) -> bool:
    """Tells a file that holds the table and nothing else. The table has no notice, since it is made to be injected."""
    head, *rows = text.strip().split("\n")
    return head == "| Operator | Version | Summary |" and all(row.startswith("|") for row in rows)


def _is_contrib(operator: Operator) -> bool:
    return not is_standard(operator.domain)


def _is_in_onnx_docs(operator: Operator) -> bool:
    """Tells the operators of onnx's main files, which have neither ai.onnx.ml nor onnxruntime's domains."""
    if operator.domain == "ai.onnx.ml":
        return False
    return is_standard(operator.domain) or operator.latest.source != "onnxruntime"


def _has_title(title: str) -> Callable[[str], bool]:
    def is_ours(text: str) -> bool:
        top = text.split("\n", 5)[:5]
        return f"<!-- {NOTICE} -->" in top and any(line.startswith(f"# {title}") for line in top)

    return is_ours


def _upstream(name: str, function: str, file: str, title: str, covers: Callable[[Operator], bool] | None) -> Format:
    def is_layout(text: str) -> bool:
        """Tells our file, and the upstream script's. In both, a word on how it was generated follows the title."""
        top = [line.strip() for line in text.split("\n", 8)[:8]]
        return f"## {title}" in top and any("generated" in line.lower() for line in top)

    return Format(name, f"upstream.{function}", file, is_layout, covers, shows_built_in_data=False)


_ALL = (
    Format("markdown", "markdown.render", is_site=True),
    Format("html", "html.render", is_site=True),
    Format("changelog", "markdown.changelog", "CHANGELOG.md", _has_title("Operator changelog")),
    Format("summary", "markdown.summary", "SUMMARY.md", _is_summary, shows_built_in_data=False),
    Format("support", "markdown.support", "SUPPORT.md", _has_title("Operators supported by ")),
    Format("json", "json.render", "operators.json", _is_snapshot, shows_built_in_data=False),
    Format("support-data", "json.support_data", "support.json", _is_support_data),
    Format("sphinx", "sphinx.render", is_site=True),
    Format("autodoc", "autodoc.render"),
    Format("docfx", "docfx.render"),
    _upstream("onnxruntime-contrib", "contrib", "ContribOperators.md", "Contrib Operator Schemas", _is_contrib),
    _upstream(KERNELS_FORMAT, "kernels", "OperatorKernels.md", "Supported Operators and Data Types", None),
    _upstream("onnx-operators", "operators", "Operators.md", "Operator Schemas", _is_in_onnx_docs),
    _upstream("onnx-changelog", "changelog", "Changelog.md", "Operator Changelog", _is_in_onnx_docs),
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
    catalog = with_releases(catalog)
    files = chosen.render(
        Content(catalog, earlier, Notes(load_notes(None, catalog, InputTracker()))), chosen.templates(overrides)
    )
    return {name: text for name, text in files if isinstance(text, str)}
