"""Options, whether from the command line or from the config file, and the selection and catalog that they name."""

import os
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import OpdocgenError, conversion, documents
from opdocgen.base.files import expanded
from opdocgen.history.published import kernel_releases, warn_if_newer
from opdocgen.model import PACKAGES, SupportLevel, domain_name, is_standard
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import only_providers
from opdocgen.selection import Selection, resolve_provider
from opdocgen.sources import Loader
from opdocgen.sources.specs import anchor_spec

Names = tuple[str, ...] | None
ADJUSTMENTS = {"python", "templates", "notes", "history", "no_history", "inject", "force"}
ADJUSTMENTS |= {"title", "logo", "base_url", "redirects"}
"""Any other option of `render` chooses a source, a selection, a format or an output, and so a target of its own."""
_OF_THE_OUTPUT = {"format", "output", "inject", "force", "metadata_path"}
_OF_THE_SELECTION = {"domains", "ops", "opset", "model", "type", "provider"}
_OF_THE_SOURCES = {"providers", "history", "plugin_ep"}


class FailOn(StrEnum):
    """The least serious level of change that makes `diff` exit 1."""

    BREAKING = "breaking"
    REVIEW = "review"


class Options(Struct, frozen=True):
    """One field per long option. None is an option that was not given."""

    source: Names = None
    python: str | None = None
    domains: Names = None
    ops: Names = None
    exclude: Names = None
    support_level: SupportLevel | None = None
    no_deprecated: bool | None = None
    opset: tuple[int | str, ...] | None = None
    model: str | None = None
    type: str | None = None
    provider: str | None = None
    providers: Names = None
    format: str | None = None
    output: str | None = None
    output_path: str | None = None
    templates: str | None = None
    notes: str | None = None
    history: Names = None
    no_history: bool | None = None
    inject: bool | None = None
    force: bool | None = None
    plugin_ep: Names = None
    metadata_path: str | None = None
    title: str | None = None
    logo: str | None = None
    base_url: str | None = None
    redirects: str | None = None

    def given(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in Options.__struct_fields__}
        return {name: value for name, value in values.items() if value is not None}

    def over(self, base: "Options") -> "Options":
        """Gives these options, with those of `base` wherever one is not given."""
        inherited = base.given()
        if self.history or self.no_history:  # either one overrules both
            inherited = {name: value for name, value in inherited.items() if name not in ("history", "no_history")}
        return Options(**inherited | self.given())

    @property
    def plugin_sources(self) -> tuple[str, ...]:
        return tuple(f"plugin:{each}" for each in self.plugin_ep or ())

    @property
    def all_sources(self) -> tuple[str, ...]:
        return *(self.source or PACKAGES), *self.plugin_sources

    @property
    def has_built_in_history(self) -> bool:
        if self.history and self.no_history:
            raise OpdocgenError("--history and --no-history contradict each other; drop one")
        return not (self.history or self.no_history)


class _Table(Options, frozen=True):
    """The keys that may stand at the top of a config file."""

    targets: tuple[Options, ...] = ()
    check: bool = False
    exit_code: bool = False
    fail_on: FailOn | None = None
    ignore: tuple[str, ...] = ()


class Config(Struct, frozen=True):
    """The config file, with its paths taken from its own folder."""

    path: Path | None = None
    shared: Options = Options()
    """What holds for every command: where the operators, the notes and the templates come from."""
    top: Options = Options()
    """All the options at the top of the file."""
    targets: tuple[Options, ...] = ()
    check: bool = False
    exit_code: bool = False
    fail_on: FailOn | None = None
    ignore: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def beneath(self, given: Options) -> Options:
        """Gives the options at the top that still hold where the command line describes a target of its own."""
        chosen = given.given().keys()
        dropped = set(_OF_THE_OUTPUT)
        is_same_format = (given.format or "").strip().lower() == (self.top.format or "markdown").strip().lower()
        if is_same_format and chosen <= {"format", *ADJUSTMENTS}:
            dropped = set()
        if chosen & {"source", *_OF_THE_SELECTION}:
            dropped |= _OF_THE_SELECTION
        if "source" in chosen:
            dropped |= _OF_THE_SOURCES
        return replace(self.top, **dict.fromkeys(dropped))


def _anchored(options: Options, folder: Path) -> Options:
    """Takes every relative path from `folder`."""
    given = options.given()
    if options.output and options.output_path:
        raise OpdocgenError("`output` and `output_path` are the same key; remove one")
    if "output_path" in given:
        given["output"] = given.pop("output_path")
    for name in given.keys() & {"model", "output", "templates", "notes", "python", "metadata_path", "logo"}:
        path = expanded(given[name].strip().replace("\\", "/"))
        # `python3` is a command to look up, and `-` is standard output.
        if path != "-" and (name != "python" or "/" in path):
            path = str(folder / path) + ("/" if path.endswith("/") else "")
        given[name] = path
    for name in given.keys() & {"source", "history"}:
        given[name] = tuple(anchor_spec(spec.replace("\\", "/"), folder) for spec in given[name])
    if options.plugin_ep:
        anchored = (anchor_spec(spec.replace("\\", "/"), folder) for spec in options.plugin_sources)
        given["plugin_ep"] = tuple(spec.removeprefix("plugin:") for spec in anchored)
    return Options(**given)


def _read(path: Path) -> Config | None:
    if path.suffix.lower() != ".toml":
        raise OpdocgenError(f"{path} is not a .toml file; name opdocgen.toml or pyproject.toml")
    data = documents.read(path)
    tools = data.get("tool")
    if isinstance(tools, dict) and "opdocgen" in tools:
        data = tools["opdocgen"]
    elif path.name.lower() == "pyproject.toml":
        return None
    with documents.located(path):
        table = conversion.convert(data, _Table)
        top = _anchored(table, path.parent)
        targets = tuple(_anchored(target, path.parent).over(top) for target in table.targets)
    shared = Options(
        source=top.source, python=top.python, templates=top.templates, notes=top.notes, no_history=top.no_history
    )
    return Config(path, shared, top, targets or (top,), table.check, table.exit_code, table.fail_on, table.ignore)


def _is_own(path: Path) -> bool:
    """Python tells no owner on Windows, so there a file counts by lying in the user's own folders or repository."""
    if sys.platform == "win32":
        return path.parent == Path.cwd() or path.is_relative_to(Path.home()) or (path.parent / ".git").exists()
    user = os.geteuid()
    owners = {str(user), os.environ.get("SUDO_UID") if user == 0 else None}
    return {str(path.lstat().st_uid), str(path.stat().st_uid)} <= owners


def find_config(named: str | None) -> Config:
    """Reads the named file, or the nearest one up to the top of the repository."""
    if named is not None:
        if config := _read(Path(expanded(named))):
            return config
        raise OpdocgenError(f"{named} has no [tool.opdocgen] table; add one, or name another file")
    for folder in (Path.cwd(), *Path.cwd().parents):
        for name in ("opdocgen.toml", "pyproject.toml"):
            if (folder / name).is_file() and (config := _read(Path(os.path.relpath(folder / name)))):
                if not _is_own(folder / name):
                    raise OpdocgenError(
                        f"{folder / name} belongs to another user, and a config file can run code; if you trust it, "
                        "name it with --config"
                    )
                return config
        if (folder / ".git").exists():
            break
    return Config()


def split_names(values: Iterable[object] | None) -> tuple[str, ...]:
    return tuple(name.strip() for value in values or () for name in str(value).split(",") if name.strip())


def selection_of(options: Options) -> Selection:
    return Selection.of(
        # onnx spells its default domain as the empty string, which splitting would drop.
        domains=split_names(map(domain_name, options.domains or ())),
        ops=split_names(options.ops),
        exclude=split_names(options.exclude),
        support_level=options.support_level,
        deprecated=not options.no_deprecated,
        opset=split_names(options.opset),
        model=options.model,
        type=options.type,
        provider=options.provider,
        history=options.has_built_in_history,
    )


def load_for(options: Options, selection: Selection, loader: Loader) -> Catalog:
    """Reads the sources, or as little of them as the selection allows."""
    catalog = _load_needed(options, selection, loader)
    if selection.history:
        warn_if_newer(catalog)
    return catalog


def _load_needed(options: Options, selection: Selection, loader: Loader) -> Catalog:
    sources = options.all_sources
    # onnx defines the standard domains only, so it need not be read for any other. A typed kernel may refer to it.
    domains = [*selection.domains, *selection.opsets]
    is_contrib = bool(selection.domains) and not any(is_standard(each.lower()) for each in domains)
    if not (is_contrib and set(sources) in ({"onnxruntime"}, set(PACKAGES))):
        return loader.load(sources, options.python)
    # Any other option, and a mistyped domain, is checked against all that there is.
    if selection == Selection(domains=selection.domains, history=selection.history) and not options.notes:
        catalog = loader.load_contrib(selection.domains, options.python)
        if catalog.domains.keys() == set(selection.domains):
            return catalog
    return loader.load(["onnxruntime"], options.python)


def with_chosen_providers(catalog: Catalog, options: Options) -> Catalog:
    """Leaves out the kernels of the providers that `--providers` does not name."""
    if not options.providers:
        return catalog
    releases = kernel_releases(catalog, options.has_built_in_history)
    return only_providers(catalog, {resolve_provider(name, releases) for name in split_names(options.providers)})


def load_history(options: Options, loader: Loader) -> list[Catalog] | None:
    """Gives the catalogs of earlier releases, or None for the built-in history."""
    return None if options.has_built_in_history else loader.load_each(options.history or (), options.python)
