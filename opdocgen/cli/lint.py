"""`opdocgen lint`."""

import json
from dataclasses import asdict
from typing import Any

import click

from opdocgen.analysis import lint as rules
from opdocgen.analysis.notes import with_notes
from opdocgen.catalog.schema import short_name
from opdocgen.cli import completion
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write
from opdocgen.project.loading import split_names
from opdocgen.rendering.prose.tree import one_line


@click.command(cls=shared.Command, short_help="Report faults in the schemas themselves.")
@shared.source_options
@shared.selection_options
@shared.notes_option
@shared.many("--ignore", "RULE", "Skip these rules.", completion.rules)
@shared.many("--only", "RULE", "Apply only these rules.", completion.rules)
@shared.text_or_json_option
def lint(ignore: tuple[str, ...], only: tuple[str, ...], output_format: str, **values: Any) -> int:
    """Report faults in every version of the selected operators, and exit 1 if there is one."""
    with progress():
        loaded = shared.load(values)
        ignored = split_names(name.lower() for name in ignore + loaded.config.ignore)
        findings = rules.lint(
            with_notes(loaded.selection.apply(loaded.catalog), loaded.notes),
            ignored,
            split_names(name.lower() for name in only),
        )
    if output_format == "json":
        write(json.dumps({"findings": list(map(asdict, findings))}, indent=2, ensure_ascii=False) + "\n")
    else:
        lines = (f"{short_name(f.domain, f.operator)}-{f.version}: {f.rule}: {f.message}" for f in findings)
        write("".join(f"{one_line(line)}\n" for line in lines))
    return int(bool(findings))
