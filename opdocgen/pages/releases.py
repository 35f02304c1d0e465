"""The page of opsets and releases, and the same facts for the headings of the changelog."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import published
from opdocgen.history.support import ProviderHistory
from opdocgen.model import DEFAULT_DOMAIN
from opdocgen.model.release import Release

_OF_OPSETS = (
    "A model imports one opset of each domain that it uses. The IR version is the one that the opset came with."
)


_OF_RELEASES = "A release refuses a model whose IR version or opset is past these, whatever its nodes are."


class ReleaseRow(Struct, frozen=True):
    """One opset, or one release of onnxruntime."""

    name: str
    """As in "Opset 17" and "onnxruntime 1.22.1"."""
    anchor: str
    cells: list[str]
    facts: str
    """The cells as a sentence."""


class ReleaseTable(Struct, frozen=True):
    title: str
    anchor: str
    introduction: str
    columns: list[str]
    rows: list[ReleaseRow]
    """Newest first."""
    domain: str = ""
    """That of the opsets. It is empty for the releases."""


def _first_runtime(cpu: ProviderHistory, domain: str, opset: int) -> str:
    position = cpu.first_to_load(domain, opset)
    if position is None:
        return f"none up to {cpu.entries[-1].version}"
    return cpu.entries[position].version + ("" if position else " or earlier")


def _opset_table(domain: str, newest: int, cpu: ProviderHistory | None) -> ReleaseTable:
    rows = []
    prefix, suffix = ("", "") if domain == DEFAULT_DOMAIN else (f"{domain}-", f" of {domain}")
    for line in reversed(published.onnx_opsets().values()):
        if line.domain != domain or line.opset > newest:
            continue
        cells = [str(line.opset), line.release, str(line.ir_version)]
        facts = f"It came with onnx {line.release} and IR version {line.ir_version}."
        if cpu:
            cells.append(_first_runtime(cpu, domain, line.opset))
            facts += f" The first onnxruntime to load it: {cells[-1]}."
        rows.append(ReleaseRow(f"Opset {line.opset}{suffix}", f"{prefix}opset-{line.opset}", cells, facts))
    columns = ["Opset", "onnx", "IR version", *(["First onnxruntime"] if cpu else [])]
    return ReleaseTable(f"Opsets of {domain}", f"opsets-{domain}", _OF_OPSETS, columns, rows, domain)


def _release_row(release: Release, domains: Sequence[str]) -> ReleaseRow:
    limits = release.limits
    cells = [release.version, str(limits.ir_version), *(str(limits.opsets.get(domain, "")) for domain in domains)]
    facts = f"It loads up to IR version {limits.ir_version} and opset {limits.opsets.get(DEFAULT_DOMAIN)}."
    return ReleaseRow(f"onnxruntime {release.version}", f"onnxruntime-{release.version}", cells, facts)


def release_tables(
    opsets: Mapping[str, int], cpu: ProviderHistory | None, points: Sequence[ReleaseSet]
) -> list[ReleaseTable]:
    """`opsets` are the newest of each documented domain, and `points` the releases up to the documented one."""
    if cpu:
        # A model of contrib operators imports ai.onnx too.
        opsets = {DEFAULT_DOMAIN: cpu.entries[-1].limits[DEFAULT_DOMAIN], **opsets}
    tables = [table for domain, newest in opsets.items() if (table := _opset_table(domain, newest, cpu)).rows]
    if cpu:
        known = {entry.version for entry in cpu.entries}
        domains = [table.domain for table in tables if table.domain in cpu.entries[-1].limits]
        rows = [_release_row(each.releases[0], domains) for each in reversed(points) if each.version in known]
        columns = ["onnxruntime", "IR version", *(f"Opset of {domain}" for domain in domains)]
        tables.append(ReleaseTable("Releases of onnxruntime", "onnxruntime", _OF_RELEASES, columns, rows))
    return tables
