"""Turns TeX into MathML, which browsers draw with no script and no font to load."""

from functools import lru_cache
from html import escape, unescape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# The converter also passes on links, styles and classes.
_ATTRIBUTES = {
    *("accent", "columnalign", "depth", "display", "displaystyle", "fence", "form", "height", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "rspace", "scriptlevel", "separator", "stretchy", "width"),
}


def _written(element: "Element") -> str:
    """Writes an element, since the converter's own writer leaves the content of a text command unescaped."""
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    inside = escape(unescape(element.text or "")) + "".join(map(_written, element))
    return f"<{element.tag}{attributes}>{inside}</{element.tag}>"


@lru_cache(maxsize=1024)
def mathml(tex: str, *, is_block: bool) -> str:
    """Converts a formula, or shows it as code if that fails."""
    from latex2mathml.converter import convert_to_element  # most texts have no math

    try:
        written = _written(convert_to_element(tex, display="block" if is_block else "inline"))
    except Exception:  # its errors have no common base class
        return f"<code>{escape(tex)}</code>"
    return written.replace("<math", f'<math alttext="{escape(tex)}"', 1)
