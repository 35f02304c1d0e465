"""What a page says about function bodies."""

from msgspec import Struct

from opdocgen.base.words import counted
from opdocgen.model.schema import FunctionBody
from opdocgen.text import diagram


class BodyEntry(Struct, frozen=True):
    """A function body. One that onnx could not build for a sample node has a title and nothing more."""

    title: str
    text: str | None
    boxes: list[diagram.Box]
    """The diagram, which is empty for a large body."""
    is_open: bool = True
    """Whether it is shown at once, and not folded away under its title."""

    @property
    def mermaid(self) -> str:
        return diagram.mermaid(self.boxes)

    @property
    def svg(self) -> str:
        return diagram.svg(self.boxes)


def body_entry(body: FunctionBody, *, is_plain: bool) -> BodyEntry:
    """Titles a body with its opset and its size, and says what node a sample is for."""
    title = f"From opset {body.opset}"
    if body.depends_on_node and not body.text:
        title += ", the body depends on the node: onnx builds it from the node's attributes and input types."
        return BodyEntry(title, None, [])
    if body.depends_on_node:
        title += ", the body depends on the node. For default attributes and float inputs"
        title += f" (with {body.sample_differs_in}), it has" if body.sample_differs_in else ", it has"
    elif body.nodes:
        title += ","
    if body.nodes:
        title += f" {counted(len(body.nodes), 'node')}"
    boxes = diagram.boxes(body)
    if body.nodes and not boxes:
        title += " (no diagram, since it has subgraphs)" if ": graph" in body.text else " (too many for a diagram)"
    return BodyEntry(title, body.text, [] if is_plain else boxes, is_open=is_plain or bool(boxes))
