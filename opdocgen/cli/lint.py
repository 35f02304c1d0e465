"""`opdocgen lint`."""

import json
from dataclasses import asdict
from typing import Any

import click

from opdocgen import lint as rules
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write
from opdocgen.config import split_names
from opdocgen.model import short_name
from opdocgen.text import one_line


def _rule_names(given: tuple[str, ...]) -> tuple[str, ...]:
    return split_names(name.lower() for name in given)


def _line(finding: rules.Finding) -> str:
    place = f"{short_name(finding.domain, finding.operator)}-{finding.version}"
    return one_line(f"{place}: {finding.rule}: {finding.message}") + "\n"


@click.command(cls=shared.Command, short_help="Report faults in the schemas themselves.")
@shared.source_options
@shared.selection_options
@shared.notes_option
@shared.many("--ignore", "RULE", "Skip these rules.", shared.rules)
@shared.many("--only", "RULE", "Apply only these rules.", shared.rules)
@shared.text_or_json_option
def lint(ignore: tuple[str, ...], only: tuple[str, ...], output_format: str, **values: Any) -> int:
    """Report faults in every version of the selected operators, and exit 1 if there is one."""
    with progress():
        loaded = shared.load(values)
        catalog = loaded.selected()
        ignored = _rule_names(ignore + loaded.config.ignore)
        findings = rules.lint(catalog, loaded.notes, loaded.inputs.states, ignored, _rule_names(only))
    if output_format == "json":
        write(json.dumps({"findings": list(map(asdict, findings))}, indent=2, ensure_ascii=False) + "\n")
    else:
        write("".join(map(_line, findings)))
    return int(bool(findings))
