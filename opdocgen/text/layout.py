"""Rewrites the lines of almost-Markdown, so that Markdown reads them as their author laid them out.

Indentation alone never makes code, since whole texts are indented. What the lines say decides.
"""

import re

from msgspec import Struct

from opdocgen.text.markdown import backticks

_MARKER = re.compile(r"([-*+]|\d{1,3}[.)]) +(?=\S)")
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,})[\w ]*")
_COMMENT = re.compile(r"(?:^|\s)(?://|#\s|/\*)")
_FUNCTION_WORD = re.compile(
    r"(?<![^ (])(?:the|of|is|are|to|an|and|that|which|be|by|with|as|this|when|will|means|it|its|or|on|from)(?= )",
    re.IGNORECASE,
)
_WORD_RUN = re.compile(r"(?<![^ ])(?:[A-Za-z]{2,20},? ){5}")
_ASSIGNMENT = re.compile(r"[\w%.]{1,60}(?:[\[(][^=]{0,80}[\])]|(?:, ?[\w%]{1,40}){1,9})? {1,40}[-+*]?=(?: |$)")
_STATEMENT = re.compile(
    r"//|/\*|[\])}]+(?:[,;]?$|\.\w+\()|(?:int|bool|float) \w+ = |"
    r"(?:for|while|if) \(.*[{;]|for [\w, ]{1,40} in \S+:$|def \w+\(|"
    r"@\w+\(|from [\w.]+ import |import [\w.]+$"
)
_MATRIX = re.compile(r"\[(?!\d+\]:? +[A-Za-z])(?:$|[\[\d\"-])")  # "[1] Name" is a citation
_SHORT_SENTENCE = re.compile(r"[A-Z][a-z]+ [^=(\[{<|]*[.!?]")
_DEFINITION = re.compile(r"\w{1,40}(?: \([^()]{1,40}\))?: [A-Za-z][^=]*")
_LABEL = re.compile(r"-?\w{1,40}(?: \([^()]{1,40}\))?: |[a-z]\) ")
_VERBATIM = re.compile(r">>> |\+-[-+]*\+$")
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_QUOTE = re.compile(r">(?:$| +[^\d\s=-])")
_COLUMNS = re.compile(r"\S {3,}\S")
_SYMBOL = re.compile(r"[=(\[{<|_^]")
_TABLE_RULE = re.compile(r"\|? *:?-+:? *(?:\| *:?-+:? *)*\|?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class _Line(Struct):
    """One line of the text, with its indentation counted and taken off."""

    indent: int
    text: str

    def __str__(self) -> str:
        return " " * self.indent + self.text


_BLANK = _Line(0, "")


def _is_sentence(text: str) -> bool:
    said = _COMMENT.split(text, maxsplit=1)[0]
    full_stop = said.endswith(".") and "[" not in said
    enough_words = len(_FUNCTION_WORD.findall(said)) + full_stop >= 2 or said.endswith(", and")
    return bool(enough_words or _WORD_RUN.search(said) or _SHORT_SENTENCE.fullmatch(said))


def _has_markup(text: str) -> bool:
    said = _COMMENT.split(text, maxsplit=1)[0]
    return "`" in said or "<br" in said or text.startswith("$$") or "](http" in said


def _may_be_code(text: str) -> bool:
    return not (_has_markup(text) or _is_sentence(text))


def _is_code(text: str) -> bool:
    if _STATEMENT.match(text):
        return True
    signs = _ASSIGNMENT.match(text) or _MATRIX.match(text) or text.endswith(("{", "[", " <", " ("))
    return bool(signs or _COLUMNS.search(text)) and _may_be_code(text) and not _MARKER.match(text)


def _is_equation(text: str) -> bool:
    return bool(_ASSIGNMENT.match(text)) and not _has_markup(text)


def cell_count(text: str) -> int:
    return len(_CELL_BORDER.findall(text.removeprefix("|").removesuffix("|"))) + 1


class _Layout:
    """Each rule that takes a line's index `i` either writes a block and gives the index after it, or gives None."""

    def __init__(self, text: str) -> None:
        self.lines = [_Line(len(line) - len(line.lstrip()), line.strip()) for line in text.split("\n")]
        self.out: list[str] = []
        self.margin = next((line.indent for line in self.lines if line.text), 0)
        """Where the words of the current paragraph start."""
        self.bullet_indent: int | None = None
        self.item_indent = 0
        self.previous = ""
        """The line before, if it was prose."""
        self.width = max(len(line.text) for line in self.lines)

    def at(self, i: int) -> _Line:
        return self.lines[i] if i < len(self.lines) else _BLANK

    def run(self) -> str:
        i = 0
        while i < len(self.lines):
            if not self.lines[i].text:
                self.out.append("")
                self.previous, i = "", i + 1
            elif end := self.fenced_code(i) or self.verbatim(i) or self.table(i) or self.heading(i) or self.code(i):
                self.previous, i = "", end
            else:
                self.prose(i)
                i += 1
        return "\n".join(self.out)

    def inside_item(self, indent: int) -> int:
        """Whatever is indented under a bullet belongs to it, even if it stops short of the item's words."""
        under_bullet = self.bullet_indent is not None and indent > self.bullet_indent + 1
        return max(indent, self.item_indent) if under_bullet else indent

    def fence(self, lines: list[_Line], indent: int, info: str = "") -> None:
        indent = self.inside_item(indent)
        left = min((line.indent for line in lines if line.text), default=0)
        fence = " " * indent + backticks("\n".join(line.text for line in lines), 3)
        body = (str(_Line(indent + line.indent - left, line.text)) for line in lines)
        self.out += ["", fence + info, *body, fence]

    def fenced_code(self, i: int) -> int | None:
        """A fence holds at any indentation."""
        match = _FENCE.fullmatch(self.lines[i].text)
        if not match:
            return None
        mark, end = match[1] or match[2], i + 1
        while end < len(self.lines) and not (
            self.lines[end].text.startswith(mark) and not self.lines[end].text.strip(mark[0])
        ):
            end += 1
        self.fence(self.lines[i + 1 : end], self.lines[i].indent, self.lines[i].text[len(mark) :])
        return end + 1

    def verbatim(self, i: int) -> int | None:
        """A Python session, or a drawn box, runs to the next blank line."""
        if not _VERBATIM.match(self.lines[i].text):
            return None
        end = i + 1
        while self.at(end).text:
            end += 1
        self.fence(self.lines[i:end], self.lines[i].indent)
        return end

    def heading(self, i: int) -> int | None:
        """Words with a line beneath them."""
        line = self.lines[i]
        if self.previous or not (line.text[0].isalpha() and _UNDERLINE.fullmatch(self.at(i + 1).text)):
            return None
        self.out += ["", str(_Line(line.indent, f"# {line.text}")), ""]
        return i + 2

    def table(self, i: int) -> int | None:
        """A table stands apart. One with surplus cells, which Markdown would drop, is kept as code."""
        head, rule = self.lines[i], self.at(i + 1).text
        if not ("|" in head.text and "|" in rule and _TABLE_RULE.fullmatch(rule)):
            return None
        end = i + 2
        while "|" in self.at(end).text:
            end += 1
        rows = self.lines[i:end]
        if {cell_count(row.text) for row in rows} == {cell_count(rule)} and not _MARKER.match(head.text):
            self.out += ["", *(str(_Line(head.indent, row.text)) for row in rows), ""]
        else:
            self.fence(rows, head.indent)
        return end

    def is_set_off_formula(self, line: _Line) -> bool:
        """Tells an indented line that has no sure sign of code, but is no sentence, list item or definition either."""
        if line.indent < self.margin + 2 or line.text[0] in "-*+":
            return False
        if _MARKER.match(line.text) or _DEFINITION.fullmatch(line.text):
            return False
        looks_like_formula = bool(_SYMBOL.search(line.text)) or line.indent >= self.margin + 4
        return _is_equation(line.text) or (looks_like_formula and _may_be_code(line.text))

    def starts_code(self, i: int) -> bool:
        """Tells whether a line looks like code, or is set off like it, and is no start of a sentence."""
        line, following = self.lines[i], self.at(i + 1)
        introduced = not self.previous or self.previous.endswith(":")
        if line.text.endswith(":") and not _STATEMENT.match(line.text):
            return False
        if not _is_code(line.text):
            return introduced and self.is_set_off_formula(line)
        if _is_code(following.text) or line.indent >= self.margin + 2:
            return True
        # A lone equation is code unless it is the start of a wrapped sentence.
        return introduced and not following.text[:1].islower()

    def continues_code(self, j: int, left: int, open_brackets: int) -> bool:
        """Tells whether line `j` belongs to the code above it, which started at the indentation `left`."""
        line = self.lines[j]
        if _FENCE.fullmatch(line.text):
            return False
        inside_brackets = open_brackets > 0 and (line.indent > left or _may_be_code(line.text))
        code_by_itself = _is_code(line.text) and (line.indent >= left or line.indent > self.margin)
        if inside_brackets or code_by_itself:
            return True
        set_off_from_prose = line.indent > left or line.indent == left > self.margin + 1
        if not set_off_from_prose:
            return False
        is_list_item = _MARKER.match(line.text) and line.indent <= left
        could_be_code = not is_list_item and _may_be_code(line.text)
        follows_a_comma = self.lines[j - 1].text.endswith(",")
        is_comment = line.text.startswith("# ")
        return could_be_code or follows_a_comma or is_comment or _is_equation(line.text)

    def code(self, i: int) -> int | None:
        """Formulas, matrices and pseudo-code keep their lines and alignment."""
        if not self.starts_code(i):
            return None
        end, open_brackets = i, 0
        for j in range(i, len(self.lines)):
            text = self.lines[j].text
            if not text:
                continue
            if j > i and not self.continues_code(j, self.lines[i].indent, open_brackets):
                break
            open_brackets += text.count("[") + text.count("{") - text.count("]") - text.count("}")
            end = j + 1
        self.fence(self.lines[i:end], min(line.indent for line in self.lines[i:end] if line.text))
        return end

    def is_wrapped_sign(self, i: int) -> bool:
        """Tells a line that only happens to start with what Markdown takes for a bullet, heading or quote."""
        text, previous = self.lines[i].text, self.previous
        if text.startswith(">"):  # as in "> 0"
            is_quote = previous.startswith(">") or (not previous and _QUOTE.match(text))
            return not is_quote
        if text.startswith("#"):  # as in "# of heads"
            return not text.startswith("##") if previous else text.startswith("# of ")
        if not (previous and text.startswith(("+", "-", "*")) and _MARKER.match(text)):
            return False
        if text.startswith("+"):  # as in a sum that goes on with "+ bias"
            is_bullet = previous.endswith(":") or previous.startswith("+ ")
        else:  # as in a formula that goes on with "- 1"
            in_list = self.bullet_indent is not None or self.at(i + 1).text[:2] == text[:2]
            is_bullet = in_list or previous.endswith((":", ".")) or text[2].isupper()
        return not is_bullet

    def keeps_break(self, line: _Line) -> bool:
        """A line that was ended on purpose, and not by wrapping, stays ended."""
        ended_early = len(self.previous) + len(line.text.partition(" ")[0]) < 0.6 * min(self.width, 100)
        starts_anew = line.text[0].isupper() or _ASSIGNMENT.match(line.text) or self.previous.endswith(":")
        if line.text[0] == "-" and line.text[1:2].isupper():
            return True  # a bullet without its space
        if _LABEL.match(line.text) and _LABEL.match(self.previous):
            return True  # a list with labels for bullets
        shifted = abs(line.indent - self.margin) >= 2 and self.bullet_indent is None
        return bool(starts_anew and (ended_early or shifted or self.previous.endswith((":", "**"))))

    def prose(self, i: int) -> None:
        """Writes a line of running text or of a list, and notes where the next one's margin is."""
        line = self.lines[i]
        if self.is_wrapped_sign(i):
            self.out.append(f"{' ' * line.indent}&#{ord(line.text[0])};{line.text[1:]}")
        elif marker := _MARKER.match(line.text):
            # Markdown would nest nothing under wide markers, and starts no list at 2 inside a paragraph.
            self.out += ["", str(_Line(line.indent, f"{marker[1]} {line.text[marker.end() :]}"))]
            self.margin, self.bullet_indent = line.indent + marker.end(), line.indent
            self.item_indent = line.indent + len(marker[1]) + 1
        else:
            outdented = self.bullet_indent is not None and line.indent <= self.bullet_indent
            if outdented and (not self.previous or line.text[0].isupper()):
                self.out.append("")  # a sentence after a list is no part of its last item
                self.bullet_indent = None
            elif self.previous and self.keeps_break(line):
                self.out[-1] += "  "
            if self.bullet_indent is None or not self.previous:
                self.margin = line.indent
            self.out.append(str(_Line(self.inside_item(line.indent), line.text)))
        self.previous = line.text


def to_markdown(text: str) -> str:
    """Gives Markdown in which the code is fenced, and the lists and line breaks are those that were meant."""
    return _Layout(text).run()
