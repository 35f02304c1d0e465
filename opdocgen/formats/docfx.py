"""DocFX ManagedReference YAML: a namespace per domain, and a page per operator."""

from collections.abc import Iterator
from typing import Any

from opdocgen.base.plain_yaml import dump
from opdocgen.formats.templating import Templates
from opdocgen.model import Attribute, Parameter, literal, reference
from opdocgen.model.catalog import Operator
from opdocgen.notes.showing import Addresses
from opdocgen.pages import phrases
from opdocgen.pages.indexes import support_key
from opdocgen.pages.operator import VersionPage, definitions
from opdocgen.pages.site import Site
from opdocgen.text import Definition, DefinitionList, Paragraph, markdown, one_line, phrase, tidied

MARKUP = markdown


Item = dict[str, Any]
# DocFX shows a syntax only for the languages that its templates know.
_LANGUAGES = ["csharp"]


def _yaml(mime: str, data: Item) -> str:
    return f"### YamlMime:{mime}\n{dump(data)}"


def _names(uid: str, prefix: str, name: str, full_name: str) -> Item:
    name, full_name = one_line(name) or '""', one_line(full_name)
    return {
        "uid": uid,
        "commentId": f"{prefix}:{uid}",
        "name": name,
        "nameWithType": name,
        "fullName": full_name,
    }


def _namespace(site: Site, domain: str) -> Item:
    return _names(site.folder(domain), "N", domain, domain)


def _uid(path: str) -> str:
    folder, _, stem = path.partition("/")
    return f"{folder}.{stem.replace('.', '~')}"


ADDRESSES = Addresses(suffix=".yml", cross_reference=lambda path: f"xref:{_uid(path)}")


def _operator(site: Site, operator: Operator) -> Item:
    return _names(_uid(site.path(operator)), "T", operator.name, operator.qualified_name)


def _type_of(member: Attribute | Parameter) -> str:
    return reference(str(member.type) or "any")


def _page(site: Site, templates: Templates, operator: Operator) -> Item:
    schema = operator.latest
    page = VersionPage(site, operator, schema)

    def described(role: str, member: Attribute | Parameter, entry: Definition) -> Item:
        description = (
            markdown.write([Paragraph(phrase(f"{role}: ", entry.facts, "."))]) + f"\n\n{markdown.write(entry.blocks)}"
        )
        return {"id": one_line(member.name), "type": _type_of(member), "description": tidied(description).strip()}

    parameters = [described("Input", *each) for each in zip(schema.inputs, definitions(page.inputs), strict=True)]
    for attribute, entry in zip(schema.attributes, definitions(page.attributes), strict=True):
        parameters.append(described("Attribute", attribute, entry))
        if attribute.default is not None:
            parameters[-1]["defaultValue"] = literal(attribute.default)
    syntax: Item = {"content": phrases.signature(schema), "parameters": parameters}
    members: list[Attribute | Parameter] = [*schema.parameters, *schema.attributes]
    types = {_type_of(member): one_line(member.type) or "any" for member in members}
    if schema.outputs:
        returned = ", ".join(one_line(each.type) or "any" for each in schema.outputs)
        types[reference(returned)] = returned
        syntax["return"] = {
            "type": reference(returned),
            "description": tidied(markdown.write([DefinitionList(definitions(page.outputs))])).strip(),
        }
    namespace = _namespace(site, operator.domain)
    item = {
        **_operator(site, operator),
        "id": site.stem(operator),
        "parent": namespace["uid"],
        "namespace": namespace["uid"],
        "langs": _LANGUAGES,
        "type": "Class",
        "summary": markdown.inline(site.summary(operator)).strip(),
        "remarks": templates.render("docfx/remarks.md.jinja", site=site, operator=operator, page=page).strip(),
        "syntax": syntax,
    }
    references = [{"uid": uid, "name": name, "fullName": name, "isExternal": True} for uid, name in types.items()]
    return {"items": [item], "references": [namespace, *references]}


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    contents = []
    for domain, operators in site.domains.items():
        namespace = _namespace(site, domain)
        children = [_operator(site, operator) for operator in operators]
        item = {
            **namespace,
            "id": namespace["uid"],
            "children": [child["uid"] for child in children],
            "langs": _LANGUAGES,
            "type": "Namespace",
            **({"summary": markdown.write(support_key(site))} if site.history.providers else {}),
        }
        yield f"{namespace['uid']}.yml", _yaml("ManagedReference", {"items": [item], "references": children})
        for operator in operators:
            yield f"{site.path(operator)}.yml", _yaml("ManagedReference", _page(site, templates, operator))
        entries = [{"uid": child["uid"], "name": child["name"]} for child in children]
        contents.append({"uid": namespace["uid"], "name": namespace["name"], "items": entries})
    yield "toc.yml", _yaml("TableOfContent", {"items": contents})
