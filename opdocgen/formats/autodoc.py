"""The package `onnx_ops`, with one declared function per operator, and the pages that autodoc makes of it."""

from collections.abc import Iterator

from opdocgen.formats.templating import Templates
from opdocgen.notes.showing import Addresses
from opdocgen.pages.declarations import MODULE_NAMES, declare, identifiers
from opdocgen.pages.site import Site
from opdocgen.text import rst

MARKUP = rst
ADDRESSES = Addresses(top="")


def _inside_docstring(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"""', r"\"\"\"")


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    # In lower case, so that no two modules are one file where case is ignored.
    folders = (site.folder(domain).lower() for domain in site.domains)
    modules = dict(zip(site.domains, identifiers(folders, {"index"}), strict=True))
    yield "index.rst", templates.render("autodoc/index.rst.jinja", site=site, modules=modules)
    yield "onnx_ops/__init__.py", templates.render("autodoc/package.py.jinja", site=site)
    yield "onnx_ops/py.typed", ""
    for domain, operators in site.domains.items():
        functions = []
        for name, operator in zip(identifiers((op.name for op in operators), MODULE_NAMES), operators, strict=True):
            declaration = declare(operator.latest)
            variables = {
                "site": site,
                "operator": operator,
                "schema": operator.latest,
                "declaration": declaration,
            }
            docstring = _inside_docstring(templates.render("autodoc/docstring.rst.jinja", **variables))
            functions.append({"name": name, "declaration": declaration, "docstring": docstring})
        variables = {"site": site, "domain": domain, "module": modules[domain], "functions": functions}
        yield f"onnx_ops/{modules[domain]}.py", templates.render("autodoc/module.py.jinja", **variables)
        yield f"{modules[domain]}.rst", templates.render("autodoc/domain.rst.jinja", **variables)
