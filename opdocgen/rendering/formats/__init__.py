"""The formats. Each is a function from a site to `{path: text}`, in a module that is imported on first use."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from opdocgen.base.errors import unknown
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.schema import is_standard

if TYPE_CHECKING:
    from opdocgen.rendering.templating import Templates


@dataclass(frozen=True, slots=True)
class Format:
    module: str
    function: str = "render"
    file: str = ""
    """The usual name of a one-file format's file; empty for a folder."""
    scope: Callable[[Operator], bool] | None = None
    """What is covered unless `--domains` says otherwise."""
    prepare: str = ""
    """The module's function, if it has one, for the part of the work that needs no schemas."""


def _is_contrib(operator: Operator) -> bool:
    return not is_standard(operator.domain)


def _is_in_onnx_docs(operator: Operator) -> bool:
    return operator.domain != "ai.onnx.ml" and (is_standard(operator.domain) or operator.latest.source != "onnxruntime")


FORMATS = {
    "markdown": Format("markdown", prepare="prepare"),
    "changelog": Format("markdown", "changelog", file="CHANGELOG.md"),
    "summary": Format("markdown", "summary", file="SUMMARY.md"),
    "json": Format("json", file="operators.json"),
    "sphinx": Format("sphinx"),
    "autodoc": Format("autodoc"),
    "docfx": Format("docfx"),
    "onnxruntime-contrib": Format("upstream", "contrib", file="ContribOperators.md", scope=_is_contrib),
    "onnxruntime-kernels": Format("upstream", "kernels", file="OperatorKernels.md"),
    "onnx-operators": Format("upstream", "operators", file="Operators.md", scope=_is_in_onnx_docs),
    "onnx-changelog": Format("upstream", "changelog", file="Changelog.md", scope=_is_in_onnx_docs),
}


def get_format(name: str) -> Format:
    if name.strip().lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.strip().lower()]


def _function(chosen: Format, name: str) -> Any:
    return getattr(import_module(f"{__name__}.{chosen.module}"), name)


def prepare(chosen: Format, templates: "Templates") -> None:
    if chosen.prepare:
        _function(chosen, chosen.prepare)(templates)


def run(chosen: Format, catalog: Catalog, history: Sequence[Catalog], templates: "Templates") -> dict[str, str]:
    from opdocgen.rendering.pages.site import Site

    result = _function(chosen, chosen.function)(Site(catalog, history), templates)
    return {chosen.file: result} if chosen.file else dict(result)


def render(
    catalog: Catalog,
    format: str = "markdown",
    *,
    templates: str | os.PathLike[str] | None = None,
    history: Sequence[Catalog] = (),
) -> dict[str, str]:
    """The text of each file, by its relative path. Nothing is written."""
    from opdocgen.rendering.templating import Templates

    return run(get_format(format), catalog, history, Templates(templates))
