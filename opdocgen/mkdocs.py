"""An MkDocs plugin that shows the formulas of the Markdown pages, which are written as GitHub takes them."""

import re
from html import unescape
from typing import Any

from mkdocs.config.base import LegacyConfig
from mkdocs.plugins import BasePlugin

from opdocgen.text.html import mathml

_INLINE = re.compile(r"\$<code>([^<]*)</code>\$")
_BLOCK = re.compile(r'<pre class="math"><code>([^<]*)</code></pre>')


class Formulas(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    def on_page_content(self, html: str, /, **_: Any) -> str:
        html = _INLINE.sub(lambda found: mathml(unescape(found[1]), is_block=False), html)
        return _BLOCK.sub(
            lambda found: f'<div style="overflow-x: auto">{mathml(unescape(found[1]), is_block=True)}</div>', html
        )
