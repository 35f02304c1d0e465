"""From options to a selection and a catalog."""

from collections.abc import Iterable

from opdocgen.base.files import InputTracker
from opdocgen.history.published import first_versions, kernel_releases, warn_if_newer
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import only_providers
from opdocgen.model.schema import PACKAGES, OperatorKey, domain_name, is_standard
from opdocgen.notes import Note
from opdocgen.project.config import Options
from opdocgen.selection import Selection, resolve_provider
from opdocgen.sources import Loader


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


def load_notes(options: Options, catalog: Catalog, inputs: InputTracker) -> dict[OperatorKey, Note]:
    """Reads the notes, and checks them against the whole catalog, whatever is selected."""
    if not options.notes:
        return {}
    from opdocgen.notes.checks import notes_in  # most runs have no notes

    return notes_in(options.notes, catalog, first_versions(), inputs)
