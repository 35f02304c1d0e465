"""The output of `opdocgen diff`."""

from collections.abc import Mapping, Sequence

import msgspec

from opdocgen.analysis.changes.steps import Step
from opdocgen.catalog.schema import OperatorKey
from opdocgen.rendering.pages.report import report
from opdocgen.rendering.pages.wording import message, values
from opdocgen.rendering.templating import Templates


def to_markdown(steps: Sequence[Step], nodes: Mapping[OperatorKey, int], templates: Templates) -> str:
    return templates.render("markdown/diff.md.jinja", reports=[report(step, nodes) for step in reversed(steps)])


def to_json(steps: Sequence[Step], nodes: Mapping[OperatorKey, int]) -> str:
    changes = [
        {
            "domain": entry.operator.domain,
            "operator": entry.operator.name,
            "from": step.old,
            "to": step.new,
            "old_version": entry.old_version,
            "new_version": entry.new_version,
            "kind": change.kind,
            "level": change.level,
            "subject": change.subject,
            "old": values(change)[0],
            "new": values(change)[1],
            "message": message(change),
            **({"nodes": nodes[entry.operator.key]} if nodes else {}),
        }
        for step in steps
        for entry in step.entries
        for change in entry.changes
    ]
    return msgspec.json.format(msgspec.json.encode({"changes": changes})).decode() + "\n"
