"""Since which release, and on which hardware: the table near the top of a version, and the words for each member."""

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.timeline import Arrival, Point, Support, Timeline
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.coverage import short_provider
from opdocgen.catalog.schema import PACKAGES, Schema
from opdocgen.rendering.prose.tree import Block, Table, phrase
from opdocgen.sources.history import published
from opdocgen.sources.notes.reading import built_in_facts


def gap_words(before: Point, point: Point) -> str:
    return f"after {before.version}, by {point.version}"


def member_since(arrival: Arrival, history: History) -> str:
    """Gives what follows a member's type, such as ", since 1.20.0"."""
    if arrival.before and arrival.is_across_gap:
        return f", added {gap_words(arrival.before, arrival.point)}"
    if history.is_built_in:
        return f", since {arrival.point.version}"
    return f", since {arrival.point.name}" + ("" if arrival.before else " or earlier")


def _first_release(arrival: Arrival, provider: str | None) -> str:
    point = arrival.point
    # The name of a build says which wheel to install.
    name = point.side.kernel_sets[provider][0].build.name if provider else point.name
    if arrival.before is None:
        return f"{name} or earlier"
    if arrival.is_across_gap:
        return f"{name.partition(' ')[0]} {gap_words(arrival.before, point)}"
    return name


def _support_words(support: Support, provider: str | None, documented: Point) -> str:
    runs = []
    for run in support.runs:
        runs.append(_first_release(run.arrival, provider) + (f", up to {run.last.version}" if run.last else ""))
    if not runs:
        return f"None known for this version, up to {support.known_up_to.version}"
    words = "; again from ".join(runs)
    if support.known_up_to is not documented and support.runs[-1].last is None:
        words += f"; not known for {documented.version}"
    return words


def _runtime_rows(timeline: Timeline, operator: Operator, schema: Schema) -> dict[str, str]:
    if schema.defined_by == "onnx":
        labels: dict[str | None, str] = {None: "Loaded by"}
    else:
        labels = {None: "Operator" if len(operator.versions) == 1 else f"Version {schema.version}"}
    if built_in_facts(schema.key).needs_kernel:
        labels |= {provider: f"{short_provider(provider)} kernel" for provider in timeline.providers}
    rows = {}
    for provider, label in labels.items():
        if support := timeline.support(schema, provider):
            rows[label] = _support_words(support, provider, timeline.points[-1])
    return rows


def compatibility_table(history: History, operator: Operator, schema: Schema) -> list[Block]:
    """Gives the table of first releases. There is none for a user's own operator, or without a history."""
    if schema.source not in PACKAGES or not history.is_on:
        return []
    rows = {}
    if schema.defined_by == "onnx" and (opset := published.onnx_opsets().get((schema.domain, schema.version))):
        rows[f"Opset {schema.version}"] = f"onnx {opset.release}, with IR version {opset.ir_version}"
    if history.runtime:
        rows |= _runtime_rows(history.runtime, operator, schema)
    if not rows:
        return []
    cells = [("Support", "First release"), *rows.items()]
    return [Table(tuple((phrase(label), phrase(words)) for label, words in cells))]
