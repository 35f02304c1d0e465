"""The addresses, anchors and labels that onnx's own onnx_sphinx.py gives an operator, and where each leads now."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations

from msgspec import Struct

from opdocgen.model import DEFAULT_DOMAIN
from opdocgen.model.catalog import Operator
from opdocgen.pages.phrases import onnx_page_name, sphinx_heading_anchor

INDEX_LABEL = "l-onnx-operators"
_PARTS = ("attributes", "inputs", "outputs", "type-constraints", "function-body")


class Redirect(Struct, frozen=True):
    """One old page."""

    file: str
    label: str
    page: str
    anchors: dict[str, str]
    """The new anchor for each old one, both with their `#`."""
    anchor: str = ""
    """Where any other leads."""


def _old_versions(operator: Operator) -> list[int]:
    """That script knows only what onnx defines."""
    is_plain = re.fullmatch(r"\w+", operator.name, re.ASCII) and re.fullmatch(r"[\w.]+", operator.domain, re.ASCII)
    return [each.version for each in operator.versions if is_plain and each.defined_by == "onnx" and not each.extension]


def _old_domain(operator: Operator) -> str:
    return "" if operator.domain == DEFAULT_DOMAIN else operator.domain


def old_labels(operator: Operator) -> dict[int | None, list[str]]:
    """Gives the Sphinx label of the page under None. A version has its own, and then those of the diffs up to it."""
    domain, name, versions = _old_domain(operator).replace(".", "-"), operator.name.lower(), _old_versions(operator)
    labels: dict[int | None, list[str]] = {None: [f"l-onnx-doc{domain}-{name}"]} if versions else {}
    for position, version in enumerate(versions):
        endings = [version, *(f"d{older}-{version}" for older in versions[:position])]
        labels[version] = [f"l-onnx-op{domain}-{name}-{ending}" for ending in endings]
    return labels


def redirects(operator: Operator, page: str, part_anchor: Callable[[str], str]) -> Iterator[Redirect]:
    """`part_anchor` gives the new anchor of a part of the newest version, such as `inputs`, or of `history`."""
    versions, labels, domain = _old_versions(operator), old_labels(operator), _old_domain(operator)
    if not versions:
        return
    anchors = {f"#{part}": f"#{part_anchor(part)}" for part in (*_PARTS, "examples")}
    for version in versions:
        for old in (sphinx_heading_anchor(operator.name, version, domain), labels[version][0]):
            anchors[f"#{old}"] = f"#version-{version}"
    yield Redirect(onnx_page_name(*operator.key), operator.short_name, page, anchors)
    for older, newer in combinations(versions, 2):
        file = f"text_diff_{operator.name}_{older}_{newer}.html"
        yield Redirect(file, operator.short_name, page, {}, f"#{part_anchor('history')}")
