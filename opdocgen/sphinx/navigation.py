"""What the sidebar and a page's table of contents list."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def trim_sidebar(app: Sphinx, doctree: nodes.document) -> None:
    """Keeps operator pages out of the sidebar, which themes such as furo draw in full on every page.

    They stay in the document's own toctree, for the previous and next links and for one-file builders.
    """
    unlisted = [
        each["entries"] for each in doctree.findall(addnodes.toctree) if "onnx-unlisted" in each.parent["classes"]
    ]
    for toctree in list(app.env.tocs[app.env.docname].findall(addnodes.toctree)):
        if toctree["entries"] in unlisted:
            entries = toctree.parent
            entries.remove(toctree)
            if not entries.children and entries.parent:
                entries.parent.remove(entries)


def _entry(docname: str, rubric: nodes.rubric) -> nodes.list_item:
    link = nodes.reference("", rubric.astext(), internal=True, refuri=docname, anchorname=f"#{rubric['ids'][0]}")
    return nodes.list_item("", addnodes.compact_paragraph("", "", link))


def list_parts(app: Sphinx, doctree: nodes.document) -> None:
    """Lists the attributes, inputs and so on under their operator. A directive cannot make sections of them."""
    parts: dict[str, list[nodes.rubric]] = {}
    for content in doctree.findall(addnodes.desc_content):
        if content.get("onnx_is_listed"):
            # An operator with no entry of its own stands under the heading of its version.
            signature = next(content.parent.findall(addnodes.desc_signature))
            owner = signature if signature.get("_toc_name") else content.parent.parent
            rubrics = [each for each in content.children if isinstance(each, nodes.rubric) and each["ids"]]
            parts |= {f"#{anchor}": rubrics for anchor in owner["ids"]}
    for link in list(app.env.tocs[app.env.docname].findall(nodes.reference)):
        if listed := parts.get(link["anchorname"]):
            item = link.parent.parent
            item.append(nodes.bullet_list("", *(_entry(app.env.docname, rubric) for rubric in listed)))
