"""The four files that onnx and onnxruntime generate with scripts of their own."""

from opdocgen.base import OpdocgenError
from opdocgen.formats.templating import Templates
from opdocgen.model.catalog import without_extensions
from opdocgen.pages.kernel_table import KernelTable, kernel_table
from opdocgen.pages.site import Site
from opdocgen.selection import no_kernels
from opdocgen.text import markdown

MARKUP = markdown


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
