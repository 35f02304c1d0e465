"""The output of `opdocgen diff`."""

from collections.abc import Mapping, Sequence

import msgspec

from opdocgen.analysis.changes.steps import Step
from opdocgen.catalog.schema import OperatorKey
from opdocgen.rendering.differences import differences
from opdocgen.rendering.pages.report import report, report_of_touching
from opdocgen.rendering.templating import Templates


def to_markdown(
    steps: Sequence[Step], nodes: Mapping[OperatorKey, int], templates: Templates, *, show_all: bool, is_terminal: bool
) -> str:
    """A terminal cannot fold, so there the changed texts are shown only with `show_all`."""
    reports = [report_of_touching(step) if nodes and not show_all else report(step, nodes) for step in reversed(steps)]
    texts = "folded"
    if is_terminal:
        texts = "open" if show_all else "hidden"
    return templates.render("markdown/diff.md.jinja", reports=reports, texts=texts)


def to_json(steps: Sequence[Step], nodes: Mapping[OperatorKey, int]) -> str:
    changes = []
    for step in steps:
        found = [change for entry in step.entries for change in entry.changes]
        for change, difference in zip(found, differences(step), strict=True):
            fields = msgspec.to_builtins(difference)
            record = {"domain": difference.domain, "operator": difference.operator, "from": step.old, "to": step.new}
            record.update(fields)
            if nodes:
                # A limit is about no operator, and so about every node.
                record["nodes"] = nodes.get((difference.domain, difference.operator), sum(nodes.values()))
                record["affected"] = len(change.nodes or ())
            changes.append(record)
    return msgspec.json.format(msgspec.json.encode({"changes": changes})).decode() + "\n"
