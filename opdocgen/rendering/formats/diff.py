"""The output of `opdocgen diff`."""

from collections.abc import Mapping, Sequence

import msgspec

from opdocgen.analysis.changes.steps import Step
from opdocgen.catalog.schema import OperatorKey
from opdocgen.rendering.differences import differences
from opdocgen.rendering.pages.report import report
from opdocgen.rendering.templating import Templates


def to_markdown(steps: Sequence[Step], nodes: Mapping[OperatorKey, int], templates: Templates) -> str:
    return templates.render("markdown/diff.md.jinja", reports=[report(step, nodes) for step in reversed(steps)])


def to_json(steps: Sequence[Step], nodes: Mapping[OperatorKey, int]) -> str:
    changes = []
    for step in steps:
        for difference in differences(step):
            fields = msgspec.to_builtins(difference)
            record = {"domain": difference.domain, "operator": difference.operator, "from": step.old, "to": step.new}
            record.update(fields)
            if nodes:
                record["nodes"] = nodes[difference.domain, difference.operator]
            changes.append(record)
    return msgspec.json.format(msgspec.json.encode({"changes": changes})).decode() + "\n"
