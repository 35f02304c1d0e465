"""The four files that onnx and onnxruntime generate with scripts of their own."""

from opdocgen.analysis.selection import narrowed, no_kernels
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.merged import without_extensions
from opdocgen.rendering.pages.site import Site
from opdocgen.rendering.templating import Templates


def _standard(site: Site) -> Site:
    """Without onnxruntime's extensions, which onnx's own files must not show."""
    operators = [operator for operator in map(without_extensions, site.catalog.operators) if operator.versions]
    if not operators:
        raise OpdocgenError("only onnxruntime's extensions are selected; use --format onnxruntime-contrib")
    return Site(narrowed(site.catalog, operators))


def contrib(site: Site, templates: Templates) -> str:
    return templates.render("upstream/contrib.md.jinja", site=site)


def kernels(site: Site, templates: Templates) -> str:
    if not site.providers:
        raise no_kernels()
    return templates.render("upstream/kernels.md.jinja", site=site)


def operators(site: Site, templates: Templates) -> str:
    changelog = "Changelog-ml.md" if list(site.domains) == ["ai.onnx.ml"] else "Changelog.md"
    return templates.render("upstream/operators.md.jinja", site=_standard(site), changelog=changelog)


def changelog(site: Site, templates: Templates) -> str:
    return templates.render("upstream/changelog.md.jinja", site=_standard(site))
