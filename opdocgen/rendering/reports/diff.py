"""The output of `opdocgen diff`."""

from collections.abc import Mapping, Sequence

import msgspec

from opdocgen.changes import Step
from opdocgen.changes.report import report, report_of_touching
from opdocgen.model.schema import OperatorKey
from opdocgen.rendering.reports.differences import differences
from opdocgen.rendering.templating import Templates


def to_markdown(
    steps: Sequence[Step], nodes: Mapping[OperatorKey, int], templates: Templates, *, show_all: bool, is_terminal: bool
) -> str:
    """Writes the steps, the last one first. A terminal cannot fold, so it shows changed texts only with `show_all`."""
    reports = [report_of_touching(step) if nodes and not show_all else report(step, nodes) for step in reversed(steps)]
    changed_texts = "folded"
    if is_terminal and any(each.has_changed_texts for each in reports):
        changed_texts = "open" if show_all else "hidden"
    return templates.render("markdown/diff.md.jinja", reports=reports, changed_texts=changed_texts)


def to_json(steps: Sequence[Step], nodes: Mapping[OperatorKey, int]) -> str:
    """Writes one record for each change. `nodes` is empty without a model."""
    changes = []
    for step in steps:
        for change, difference in zip(step.changes, differences(step), strict=True):
            fields = msgspec.to_builtins(difference)
            record = {"domain": difference.domain, "operator": difference.operator, "from": step.old, "to": step.new}
            record.update(fields)
            if nodes:
                # A limit is about no operator, and so about every node.
                record["nodes"] = nodes.get((difference.domain, difference.operator), sum(nodes.values()))
                record["affected"] = len(change.nodes or ())
            changes.append(record)
    return msgspec.json.format(msgspec.json.encode({"changes": changes})).decode() + "\n"
