"""The public `diff`, which loads the installed packages if it is given no catalog."""

from opdocgen.analysis.changes.diffing import opset_steps, release_steps
from opdocgen.analysis.selection import Selection
from opdocgen.base import OpdocgenError
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import with_releases
from opdocgen.rendering.reports.differences import Difference, differences
from opdocgen.sources import load


def diff(old: Catalog | int, new: Catalog | int, *, catalog: Catalog | None = None) -> list[Difference]:
    """Lists what changed between two catalogs, or between two opsets of `catalog`.

    Without a catalog, the opsets are those of the installed onnx and onnxruntime.
    """
    if isinstance(old, int) and isinstance(new, int):
        [step] = opset_steps(catalog or load(), Selection(), [old, new])
    elif isinstance(old, Catalog) and isinstance(new, Catalog) and catalog is None:
        [step] = release_steps([("old", with_releases(old)), ("new", with_releases(new))], Selection(), load)
    else:
        raise OpdocgenError("diff takes two catalogs from `load`, or two opsets and a `catalog` that has them")
    return differences(step)
