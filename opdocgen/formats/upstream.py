"""The four files that onnx and onnxruntime generate with scripts of their own."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from opdocgen.base import OpdocgenError
from opdocgen.model.catalog import Operator, without_extensions
from opdocgen.model.schema import is_standard
from opdocgen.pages.kernel_table import KernelTable, kernel_table
from opdocgen.selection import no_kernels

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates
    from opdocgen.pages.site import Site


def is_contrib(operator: Operator) -> bool:
    return not is_standard(operator.domain)


def is_in_onnx_docs(operator: Operator) -> bool:
    """Tells the operators of onnx's main files, which have neither ai.onnx.ml nor onnxruntime's domains."""
    if operator.domain == "ai.onnx.ml":
        return False
    return is_standard(operator.domain) or operator.latest.source != "onnxruntime"


def _standard(site: Site) -> Site:
    """Leaves out onnxruntime's extensions, which onnx's own files must not show."""
    operators = [operator for operator in map(without_extensions, site.catalog.operators) if operator.versions]
    if not operators:
        raise OpdocgenError("only onnxruntime's extensions are selected; use --format onnxruntime-contrib")
    return site.narrowed(operators)


def contrib(site: Site, templates: Templates) -> str:
    return templates.render("upstream/contrib.md.jinja", site=site)


def kernels(site: Site, templates: Templates) -> str:
    if not site.catalog.providers:
        raise no_kernels()
    tables: dict[str, list[KernelTable]] = {}
    for kernel_set in site.kernel_sets:
        tables.setdefault(kernel_set.provider, []).append(kernel_table(kernel_set, site.catalog.operators))
    return templates.render("upstream/kernels.md.jinja", site=site, tables=tables)


def operators(site: Site, templates: Templates) -> str:
    changelog = "Changelog-ml.md" if list(site.domains) == ["ai.onnx.ml"] else "Changelog.md"
    return templates.render("upstream/operators.md.jinja", site=_standard(site), changelog=changelog)


def changelog(site: Site, templates: Templates) -> str:
    return templates.render("upstream/changelog.md.jinja", site=_standard(site))


def _is_layout(text: str, title: str) -> bool:
    """Tells our file, and the upstream script's. In both, the title is followed by a word on how it was generated."""
    top = [line.strip() for line in text.split("\n", 8)[:8]]
    return f"## {title}" in top and any("generated" in line.lower() for line in top)


def is_contrib_file(text: str) -> bool:
    return _is_layout(text, "Contrib Operator Schemas")


def is_kernels_file(text: str) -> bool:
    return _is_layout(text, "Supported Operators and Data Types")


def providers_in_kernels_file(text: str) -> set[str]:
    return set(re.findall(r"(?m)^## Operators implemented by (\w+)", text))


def is_operators_file(text: str) -> bool:
    return _is_layout(text, "Operator Schemas")


def is_changelog_file(text: str) -> bool:
    return _is_layout(text, "Operator Changelog")
