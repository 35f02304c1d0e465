"""`opdocgen show`, `list` and `search`, which print operators."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from opdocgen.base import OpdocgenError
from opdocgen.base.documents import located
from opdocgen.cli import options as shared
from opdocgen.cli.options import operators
from opdocgen.cli.terminal import draw, progress, write, write_markdown
from opdocgen.config import with_chosen_providers
from opdocgen.formats import overrides_in
from opdocgen.formats.templating import Templates
from opdocgen.history import TypeSupport
from opdocgen.history.published import kernel_releases
from opdocgen.history.support import last_running_opset, newest_running, running, supported_types
from opdocgen.model import DEFAULT_DOMAIN, Schema, datatypes
from opdocgen.model.catalog import Catalog, Operator, find, version_at
from opdocgen.model.kernels import Combination, Coverage, KernelSet, kernel_sets
from opdocgen.model.merging import narrowed
from opdocgen.model.providers import short_provider
from opdocgen.model.release import Scope
from opdocgen.notes import Notes
from opdocgen.notes.showing import Addresses, PageNotes, SiteLinks
from opdocgen.pages import Content
from opdocgen.pages.phrases import partly
from opdocgen.pages.site import Site
from opdocgen.search import search, searchable
from opdocgen.selection import check_opset
from opdocgen.text import markdown, one_line, plain


@click.command(cls=shared.Command, fewest_arguments=1, short_help="Print one operator.")
@click.argument("name", shell_complete=operators)
@shared.source_options
@shared.domains_option
@shared.version_options
@shared.history_option
@shared.no_history_option
@shared.providers_option
@shared.templates_option
@shared.notes_option
@click.option("--all", "show_all", is_flag=True, help="Also the examples and the history.")
@shared.text_or_json_option
def show(name: str, show_all: bool, output_format: str, **values: Any) -> int:
    """Print one operator: formatted on a terminal, and as Markdown in a pipe.

    NAME may be qualified, in any letter case, and end in a version, as in Conv-11.
    A bare --opset number is one of the operator's own domain.
    """
    with progress():
        loaded = shared.load(values)
        catalog, selection = loaded.catalog, loaded.selection
        # Which domain a bare opset is of is known only once the operator is.
        opsets = dict(selection.opsets)
        bare_opset = opsets.pop(DEFAULT_DOMAIN, None)
        checked = structs.replace(selection, opsets=opsets).checked(catalog)
        overrides = overrides_in(loaded.options.templates)
    in_domains = tuple(op for op in catalog.operators if not checked.domains or op.domain in checked.domains)
    # A config file's sources replace the packages, which is easy to forget.
    has_configured_sources = loaded.config.shared.source and not values["source"]
    with located(f"in the sources of {loaded.config.path}") if has_configured_sources else nullcontext():
        found, named_opset = find(replace(catalog, operators=in_domains), name)
    used = checked.model.nodes if checked.model else {}
    operator, *namesakes = sorted(found, key=lambda each: each.key not in used)
    opset = checked.opsets.get(operator.domain)
    if bare_opset is not None and (opset is None or operator.domain == DEFAULT_DOMAIN):
        opset = bare_opset
        # People give their model's main opset for a contrib operator too, so any of those passes.
        if not 1 <= opset <= catalog.opsets.get(DEFAULT_DOMAIN, 0):
            check_opset(catalog, operator.domain, opset)
    asked = opset if opset and opset <= catalog.opsets[operator.domain] else None
    if named_opset is not None:
        check_opset(catalog, operator.domain, named_opset)
        if opset is not None and operator.at(opset) is not operator.at(named_opset):
            raise OpdocgenError(f"{name} is not the version in effect at opset {opset}; drop one of the two")
        opset = named_opset
    # A user's templates may look at other operators. Ours do not, and the history of one is quicker to load.
    if overrides is None:
        catalog = narrowed(catalog, [operator], Scope(names=(operator.qualified_name,)))
    catalog = with_chosen_providers(catalog, loaded.options)
    addresses = Addresses(lambda image: Path(image.path).as_posix(), is_committed=False)
    asked_opsets = {operator.domain: asked} if asked else None
    site = Site(Content(catalog, loaded.history, Notes(loaded.notes)), addresses, asked_opsets, is_plain=True)
    operator = site.by_name[operator.qualified_name]
    schema = version_at(operator, opset)
    if output_format == "json":
        from opdocgen.formats.page_data import page_json  # it loads what only other formats need

        write(page_json(site, operator, schema))
        return 0
    variables = {"site": site, "operator": operator, "schema": schema, "namesakes": namesakes}
    write_markdown(Templates(markdown, overrides).render("markdown/show.md.jinja", **variables, show_all=show_all))
    return 0


_WIDE_TERMINAL = 160
_COLUMN_GAP = 2
_SHORTEST_SUMMARY = 12


def _kernel_record(found: Coverage) -> dict[str, Any]:
    return {
        "provider": found.provider,
        "build": found.build,
        "version": found.schema.version,
        "first_opset": found.first_opset,
        "last_opset": found.last_opset,
        "combinations": found.combinations,
        "partial": found.partial,
        "note": found.note,
    }


def _summary(schema: Schema, notes: Notes) -> str:
    if (note := notes.completing(schema)) and schema.doc == note.text:
        schema = replace(schema, doc="")
    return plain(PageNotes(notes.on(schema), SiteLinks({}, {}, Addresses(), str)).summary(schema))


def _record(operator: Operator, coverage: list[Coverage], nodes: int | None, notes: Notes) -> dict[str, Any]:
    schema = operator.latest
    record: dict[str, Any] = {
        "qualified_name": operator.qualified_name,
        "domain": operator.domain,
        "name": operator.name,
        "version": schema.version,
    }
    if nodes is not None:
        record["nodes"] = nodes
    combinations: dict[str, list[Combination]] = {}
    for found in coverage:
        listed = combinations.setdefault(found.provider, [])
        listed += [row for row in found.combinations if row not in listed]
    return record | {
        "support_level": schema.support_level,
        "deprecated": schema.deprecated,
        "extension": schema.extension,
        "kernels": combinations,
        "builds": list(map(_kernel_record, coverage)),
        "summary": _summary(schema, notes),
    }


def _running(operator: Operator, kernels: Sequence[KernelSet]) -> dict[str, list[TypeSupport]]:
    found: dict[str, list[TypeSupport]] = {}
    for kernel_set in kernels:
        if schema := newest_running(kernel_set, operator, operator.latest):
            found.setdefault(kernel_set.provider, []).extend(running(supported_types(kernel_set, schema)))
    return found


def _conditions(by_provider: Mapping[str, list[TypeSupport]], wanted: str | None, opset: int | None) -> dict[str, str]:
    """Says what is missing on each provider, of the wanted type or else of any."""
    found = {}
    for provider, supports in by_provider.items():
        chosen = [each for each in supports if not wanted or datatypes.matches(each.type, wanted)]
        found[provider] = partly(each for each in chosen if not opset or each.includes(opset))
    return {provider: words for provider, words in found.items() if words}


def _providers(
    operator: Operator, by_provider: Mapping[str, list[TypeSupport]], unstated: list[str], opset: int | None
) -> str:
    """Names the providers that run the operator, and the last opset of any that ends before the version shown."""
    names = []
    for provider, found in by_provider.items():
        name, last = short_provider(provider), last_running_opset(found)
        if opset and provider in unstated:
            name += " (listed)"
        elif opset and (first := min(each.first_opset for each in found)) > opset:
            name += f" from opset {first}"
        elif last is not None and last < (opset or operator.latest.version):
            name += f" up to opset {last}"
        names.append(name)
    return ",".join(names) or "-"


def _columns(record: dict[str, Any], providers: str) -> dict[str, str]:
    marks = [mark for mark in ("deprecated", "extension") if record[mark]]
    columns = {"Operator": record["qualified_name"], "Version": record["version"]}
    if "nodes" in record:
        columns["Nodes"] = record["nodes"]
    columns |= {
        "Kernels": providers,
        "Status": ",".join([record["support_level"], *marks]),
        "Summary": record["summary"],
    }
    return {name: one_line(str(value)) for name, value in columns.items()}


def _draw_table(rows: list[dict[str, str]]) -> None:
    """Only the summary is ever cut short, and it is left out where next to nothing of it would fit."""
    from rich.table import Table
    from rich.text import Text

    width = shutil.get_terminal_size().columns
    if width < _WIDE_TERMINAL:
        rows = [row | {"Kernels": row["Kernels"].replace(" up to opset ", "≤")} for row in rows]
    rows = [row | {"Kernels": row["Kernels"].replace(",", ", ")} for row in rows]  # so that a long one can wrap
    names = [name for name in rows[0] if name != "Summary"]
    table = Table(box=None, pad_edge=False)
    room = width
    for name in names:
        widest = max(len(name), *(len(row[name]) for row in rows))
        if name in ("Kernels", "Partly"):  # these wrap before they crowd the summary out
            widest = min(widest, width // 3)
        no_wrap = name not in ("Kernels", "Status", "Partly", "Found by")
        table.add_column(name, no_wrap=no_wrap, overflow="fold", max_width=widest)
        room -= widest + _COLUMN_GAP
    if room >= _SHORTEST_SUMMARY:
        names.append("Summary")
        table.add_column("Summary", no_wrap=True, max_width=room)
    for row in rows:
        table.add_row(*(Text(row[name]) for name in names))
    draw(table)


def _print(
    operators: Sequence[Operator],
    catalog: Catalog,
    loaded: shared.Loaded,
    output_format: str,
    reasons: Sequence[str] = (),
) -> None:
    """`reasons` say why each operator was found. A pipe gets the columns of `list` all the same."""
    selection = loaded.selection
    wanted = structs.replace(selection, model=None).checked(loaded.catalog)  # the model's warnings were given
    kernels = kernel_sets(kernel_releases(catalog, selection.history))
    opsets = catalog.releases[0].scope.opsets
    records, rows = [], []
    for operator in operators:
        coverage = [found for each in kernels for found in each.newest_coverage(operator, operator.latest)]
        nodes = selection.model.nodes[operator.key] if selection.model else None
        records.append(_record(operator, coverage, nodes, Notes(loaded.notes)))
        by_provider, opset = _running(operator, kernels), opsets.get(operator.domain)
        unstated = [name for name, found in by_provider.items() if all("opsets" in each.unstated for each in found)]
        records[-1]["opsets_unstated"] = unstated
        conditions = records[-1]["conditions"] = _conditions(by_provider, wanted.type, opset)
        rows.append(_columns(records[-1], _providers(operator, by_provider, unstated, opset)))
        if wanted.provider:
            rows[-1]["Partly"] = one_line(conditions.get(wanted.provider, ""))
    if output_format == "json":
        for record, reason in zip(records, reasons, strict=False):
            record["matched"] = reason
        write(json.dumps(records, indent=2, ensure_ascii=False) + "\n")
    elif sys.stdout.isatty():
        for row, reason in zip(rows, reasons, strict=False):
            row["Found by"] = one_line(reason)
        _draw_table(rows)
    else:
        write("".join("\t".join(row.values()) + "\n" for row in rows))


@click.command("list", cls=shared.Command, short_help="Print the operators that match the filters.")
@shared.source_options
@shared.selection_options
@shared.notes_option
@shared.text_or_json_option
def list_operators(output_format: str, **values: Any) -> int:
    """Print the operators that match the filters: a table on a terminal, tab-separated in a pipe."""
    with progress():
        loaded = shared.load(values)
        catalog = loaded.selected()
    _print(catalog.operators, catalog, loaded, output_format)
    return 0


@click.command("search", cls=shared.Command, fewest_arguments=1, short_help="Find the operators that mention a word.")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@shared.source_options
@shared.selection_options
@shared.notes_option
@shared.text_or_json_option
def search_operators(words: tuple[str, ...], output_format: str, **values: Any) -> int:
    """Print the operators that have every WORD in a name or their text, best first.

    The words may also be another framework's name, a name with a typo, or an error message of onnxruntime.
    """
    with progress():
        loaded = shared.load(values)
        catalog = loaded.selected()
    notes = Notes(loaded.notes)
    matches = search([searchable(operator, notes) for operator in catalog.operators], " ".join(words))
    found = [catalog.operators[position] for position, _ in matches]
    if not found:
        raise OpdocgenError(f"no operator mentions {' and '.join(map(repr, words))}; try fewer or shorter words")
    # The history of a few operators is quicker to load.
    catalog = narrowed(catalog, found, Scope(names=tuple(each.qualified_name for each in found)))
    _print(found, catalog, loaded, output_format, [match.reason for _, match in matches])
    return 0
