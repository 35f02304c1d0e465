"""Documentation and changelogs for ONNX operators, from their schemas."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from opdocgen.base import OpdocgenError
    from opdocgen.compatibility import Compatibility, Problem, Verdict
    from opdocgen.compatibility.checking import compat
    from opdocgen.diffs import Difference, diff
    from opdocgen.formats import render
    from opdocgen.model import (
        Attribute,
        AttributeType,
        Parameter,
        ParameterOption,
        Schema,
        SupportLevel,
        TypeConstraint,
    )
    from opdocgen.model.catalog import Catalog, Operator
    from opdocgen.selection import select
    from opdocgen.sources import load

__all__ = [
    "Attribute",
    "AttributeType",
    "Catalog",
    "Compatibility",
    "Difference",
    "OpdocgenError",
    "Operator",
    "Parameter",
    "ParameterOption",
    "Problem",
    "Schema",
    "SupportLevel",
    "TypeConstraint",
    "Verdict",
    "compat",
    "diff",
    "load",
    "render",
    "select",
]

_HOMES = {
    "Compatibility": "compatibility",
    "Problem": "compatibility",
    "Verdict": "compatibility",
    "compat": "compatibility.checking",
    "Catalog": "model.catalog",
    "OpdocgenError": "base",
    "Operator": "model.catalog",
    "Difference": "diffs",
    "diff": "diffs",
    "load": "sources",
    "render": "formats",
    "select": "selection",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that a command pays only for what it needs.
    if name not in __all__:
        raise AttributeError(f"module 'opdocgen' has no attribute {name!r}")
    return getattr(import_module(f"opdocgen.{_HOMES.get(name, 'model')}"), name)
