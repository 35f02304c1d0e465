"""`opdocgen list`."""

import json
import sys
from typing import Any

import click

from opdocgen.catalog import coverage as kernels
from opdocgen.catalog.merged import Operator
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import draw, progress, write
from opdocgen.rendering.prose.tree import one_line, plain


def _record(operator: Operator, nodes: int | None) -> dict[str, Any]:
    from opdocgen.rendering.prose.parser import parse
    from opdocgen.rendering.prose.summary import summarise

    schema = operator.latest
    return {
        "qualified_name": operator.qualified_name,
        "domain": operator.domain,
        "name": operator.name,
        "version": schema.version,
        **({} if nodes is None else {"nodes": nodes}),
        "support_level": schema.support_level,
        "deprecated": schema.deprecated,
        "extension": schema.extension,
        "kernels": {each.provider: each.combinations for each in kernels.coverage(operator, schema)},
        "summary": plain(summarise(parse(schema.doc))),
    }


def _columns(record: dict[str, Any]) -> dict[str, str]:
    marks = [mark for mark in ("deprecated", "extension") if record[mark]]
    columns = {
        "Operator": record["qualified_name"],
        "Version": record["version"],
        **({"Nodes": record["nodes"]} if "nodes" in record else {}),
        "Kernels": ",".join(map(kernels.short_provider, record["kernels"])) or "-",
        "Status": ",".join([record["support_level"], *marks]),
        "Summary": record["summary"],
    }
    return {name: one_line(str(value)) for name, value in columns.items()}


def _draw_table(rows: list[dict[str, str]]) -> None:
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, expand=True)
    for name in rows[0]:
        table.add_column(name, no_wrap=True, ratio=1 if name == "Summary" else None)
    for row in rows:
        table.add_row(*map(Text, row.values()))
    draw(table)


@click.command("list", cls=shared.Command, short_help="Print the operators that match the filters.")
@shared.source_options
@shared.selection_options
@click.option("--format", "output_format", type=shared.choice("text", "json"), default="text", show_default=True)
def list_operators(output_format: str, **values: Any) -> int:
    """Print the operators that match the filters: a table on a terminal, tab-separated in a pipe."""
    with progress():
        catalog, selection, _, _ = shared.load(values)
        operators = selection.apply(catalog).operators
    records = [_record(op, selection.model.nodes[op.key] if selection.model else None) for op in operators]
    if output_format == "json":
        write(json.dumps(records, indent=2, ensure_ascii=False) + "\n")
    elif sys.stdout.isatty():
        _draw_table([_columns(record) for record in records])
    else:
        write("".join("\t".join(_columns(record).values()) + "\n" for record in records))
    return 0
