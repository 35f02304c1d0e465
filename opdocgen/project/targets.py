"""From options to a selected catalog, and from a list of targets to their files."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from opdocgen.analysis.selection import Selection, resolve_provider
from opdocgen.base import cache
from opdocgen.base.errors import OpdocgenError, log
from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.merging import narrowed, only_providers
from opdocgen.catalog.schema import PACKAGES, domain_name, is_standard
from opdocgen.output.file import plan_file
from opdocgen.output.folder import MANIFEST, plan_folder
from opdocgen.output.plan import Plan
from opdocgen.project.config import Options
from opdocgen.rendering import formats
from opdocgen.sources import Loader

_DEFAULT_FOLDER = "docs/operators"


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
    )


def load_for(options: Options, selection: Selection, loader: Loader) -> Catalog:
    sources = options.source or PACKAGES
    # onnx defines the standard domains only, so it need not be read for any other.
    domains = [*selection.domains, *selection.opsets]
    if selection.domains and not any(is_standard(domain.lower()) for domain in domains):
        sources = tuple(source for source in sources if source != "onnx") or sources
    return loader.load(sources, options.python)


@dataclass(frozen=True, slots=True)
class Target:
    options: Options
    format: formats.Format
    output: Path | None
    """None for standard output."""

    def plan(self, texts: dict[str, str]) -> Plan:
        assert self.output
        if self.format.file:
            return plan_file(self.output, texts[self.format.file], bool(self.options.inject), bool(self.options.force))
        return plan_folder(self.output, texts, bool(self.options.force))

    def paths(self, texts: dict[str, str]) -> list[Path]:
        if self.output is None:
            return []
        output = self.output.resolve()
        return [output] if self.format.file else [output / name for name in (MANIFEST, *texts)]


def _input_files(options: Options) -> set[Path]:
    names = (*(options.source or ()), *(options.history or ()), options.model)
    return {Path(name).resolve() for name in names if name and Path(name).suffix}


def make_target(options: Options, folder: Path) -> Target:
    """A format's default output is taken from `folder`."""
    chosen = formats.get_format(options.format or "markdown")
    output = None if options.output in (None, "-") else Path(str(options.output))
    if options.inject and not (output and chosen.file.endswith(".md")):
        raise OpdocgenError("--inject needs --output and a one-file Markdown format, such as summary")
    if not chosen.file and options.output == "-":
        raise OpdocgenError("this format writes a folder, not standard output; give --output a folder")
    # Only a snapshot can stand in for the file that it was made from, and so take in another build's kernels.
    if (
        output
        and output.resolve() in _input_files(options)
        and not (output.suffix == ".json" == Path(chosen.file).suffix)
    ):
        raise OpdocgenError(f"{output} is both an input and the output; choose another --output")
    return Target(options, chosen, output or (None if chosen.file else folder / _DEFAULT_FOLDER))


def gather(target: Target, loader: Loader) -> tuple[Catalog, list[Catalog]]:
    """The selected catalog, and those of the earlier releases."""
    options, selection = target.options, selection_of(target.options)
    catalog = selection.apply(load_for(options, selection, loader))
    if target.format.covers and not selection.domains:
        catalog = narrowed(catalog, list(filter(target.format.covers, catalog.operators)) or catalog.operators)
    if options.providers:
        providers = {resolve_provider(name, catalog.providers) for name in split_names(options.providers)}
        catalog = only_providers(catalog, providers)
    return catalog, loader.load_each(options.history or (), options.python)


@dataclass(frozen=True, slots=True)
class _Rendering:
    inputs: str
    texts: dict[str, str]


def render_target(target: Target, loader: Loader) -> dict[str, str]:
    """The last rendering is reused while all its inputs are the same, which is a hook's usual case."""
    slot = ("rendering", target.format.name, target.options.domains)
    last, templates = cache.read(slot, _Rendering), None
    with ThreadPoolExecutor(max_workers=1) as pool:
        gathering = pool.submit(gather, target, loader)
        if last is None and target.format.prepare:
            # The walker is another process, so the wait for it is free time.
            templates = target.format.templates(target.options.templates)
            target.format.prepare(templates)
        catalog, history = gathering.result()
    inputs = cache.digest(
        [each.releases for each in (catalog, *history)], cache.templates_digest(target.options.templates)
    )
    if last is None or last.inputs != inputs:
        log.info("Rendering %d operators", len(catalog.operators))
        last = _Rendering(
            inputs, target.format.run(catalog, history, templates or target.format.templates(target.options.templates))
        )
        cache.write(slot, last)
    return last.texts


def refuse_overlap(rendered: Sequence[tuple[Target, dict[str, str]]]) -> None:
    writers: dict[str, int] = {}
    for number, (target, texts) in enumerate(rendered, start=1):
        for path in target.paths(texts):
            # Names that differ only in case are one file on some systems.
            if (other := writers.setdefault(str(path).lower(), number)) != number:
                raise OpdocgenError(f"targets {other} and {number} would both write {path}; change one output")
