"""YAML with bounded size, and without YAML 1.1's surprises: `no` is text, `1e-5` a number, `010` ten."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, ClassVar

import yaml
from msgspec import Struct

from opdocgen.base import limits
from opdocgen.base.conversion import Unquoted, fold

# A number as C, Python or a locale writes it, a list without its brackets, or Python's word for no value.
_NO_MERE_TEXT = re.compile(
    r"(?i:[-+\u2212(]*(?:\.?\d[-+*/^\d\s_.e()]*[flu]{0,3}|0[xob][\da-f_]+|inf|infinity|nan))|.*,.*|None", re.DOTALL
)


class _Loader(yaml.CSafeLoader):
    """Reads plain values by the patterns below, and refuses a key that stands twice."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value!r} stands twice")
            seen.add(str(key.value))
        for key, value in node.value:
            if str(key.value).strip().lower().startswith("default"):
                for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if each.tag == f"{_CORE}str" and not each.style and _NO_MERE_TEXT.fullmatch(each.value):
                        self.constructed_objects[each] = Unquoted(each.value)
        return super().construct_mapping(node, deep)


_CORE = "tag:yaml.org,2002:"
_PATTERNS = {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": r"[-+]?\d+",
    "float": r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?|[-+]?\.inf|\.nan",
    "merge": r"<<",
}
for _tag, _pattern in _PATTERNS.items():
    _Loader.add_implicit_resolver(_CORE + _tag, re.compile(f"(?ai:{_pattern})\\Z"), None)
_Loader.add_constructor(f"{_CORE}int", lambda _, node: int(node.value))
# What a value must look like if its tag is written out.
_TAGGED = {
    **_PATTERNS,
    "str": "(?s:.*)",
    "bool": "true|false|yes|no|on|off",
    "float": f"{_PATTERNS['float']}|{_PATTERNS['int']}",
}


def _line(item: Any) -> str:
    return f"line {item.start_mark.line + 1}"


def _check_tag(event: yaml.Event) -> None:
    """Refuses a value that does not fit its tag, which PyYAML's constructors would take on trust."""
    tag = getattr(event, "tag", None)
    if tag in (None, "!"):
        return
    name = str(tag).removeprefix(_CORE)
    if isinstance(event, yaml.ScalarEvent):
        fits = name in _TAGGED and bool(re.fullmatch(f"(?ai:{_TAGGED[name]})", event.value))
    else:
        fits = name == ("map" if isinstance(event, yaml.MappingStartEvent) else "seq")
    if not fits:
        raise ValueError(f"{_line(event)}: the value cannot have the tag {str(tag).replace(_CORE, '!!')[:60]}")


def _check_commas(data: bytes) -> None:
    """Refuses a text that a comma cuts short, as in `{description: The input, differentiable}`."""
    brackets: list[yaml.Token] = []
    previous = None
    for token in yaml.scan(data, _Loader):
        if isinstance(token, yaml.FlowMappingStartToken | yaml.FlowSequenceStartToken):
            brackets.append(token)
        elif isinstance(token, yaml.FlowMappingEndToken | yaml.FlowSequenceEndToken):
            del brackets[-1:]
        # Before a real key, the scanner puts a token of its own.
        elif isinstance(token, yaml.ScalarToken) and isinstance(previous, yaml.FlowEntryToken):
            in_mapping = brackets and isinstance(brackets[-1], yaml.FlowMappingStartToken)
            if in_mapping:
                raise ValueError(
                    f"{_line(token)}: {token.value[:40]!r} has no value, and inside braces a text with a comma "
                    "needs quotes"
                )
        previous = token


class _Size(Struct, frozen=True):
    """How much a part of a file holds once its aliases are expanded."""

    values: int = 0
    characters: int = 0

    def __add__(self, other: "_Size") -> "_Size":
        return _Size(self.values + other.values, self.characters + other.characters)

    def __sub__(self, other: "_Size") -> "_Size":
        return _Size(self.values - other.values, self.characters - other.characters)


def _check_events(data: bytes) -> None:
    """Measures the file and checks its tags, before anything is built or an alias is followed."""
    total = _Size()
    anchors: dict[str | None, _Size] = {}
    unclosed: list[tuple[str | None, _Size]] = []  # each open collection's anchor, and the total at its start
    for event in yaml.parse(data, _Loader):
        _check_tag(event)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            anchors[event.anchor] = _Size(limits.YAML_VALUES)  # until it ends, an alias of it is a cycle
            total += _Size(1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, at_start = unclosed.pop()
            anchors[anchor] = total - at_start
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = _Size(1, len(event.value))
            total += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            total += anchors.get(event.anchor, _Size())
        if len(unclosed) > limits.NESTING:
            raise ValueError(f"it is nested more than {limits.NESTING} levels deep")
        if total.values > limits.YAML_VALUES or total.characters > limits.YAML_BYTES:
            raise ValueError(
                f"with its aliases expanded it is over the limit of {limits.YAML_VALUES:,} values "
                f"or {limits.YAML_BYTES // limits.MEBIBYTE} MiB"
            )


def _place(data: bytes, index: int) -> str:
    # Quoting the line shows what an editor does not: a tab, or a no-break space.
    quoted = [f" ({line.decode(errors='replace')[:40]!r})" for line in data.splitlines()[index : index + 1]]
    return f"line {index + 1}{''.join(quoted)}: "


def parse(data: bytes) -> list[Any]:
    """Gives each document that is not empty. Raises ValueError with the line of the fault."""
    try:
        _check_events(data)
        _check_commas(data)
        return [document for document in yaml.load_all(data, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        place = _place(data, error.problem_mark.line) if error.problem_mark else ""
        raise ValueError(place + " ".join(filter(None, [error.problem, error.context]))) from None
    except yaml.YAMLError as error:
        raise ValueError(f"it is not UTF-8 text ({str(error).splitlines()[0]})") from None


def cut_texts(source: str) -> dict[str, int]:
    """Finds each text without quotes that a `#` ends in the middle of a sentence, and gives its line."""
    lines, found = re.split(r"\r\n|[\r\n\x85\u2028\u2029]", source), {}
    with suppress(yaml.YAMLError):  # a user's code may have opened a file that is no YAML at all
        for token in yaml.scan(source, _Loader):
            if not (isinstance(token, yaml.ScalarToken) and token.plain) or token.value.endswith((".", "!", "?")):
                continue
            if lines[token.end_mark.line][token.end_mark.column :].lstrip().startswith("#"):
                found[token.value] = token.end_mark.line + 1
    return found


class _Dumper(yaml.CSafeDumper):
    """Writes no aliases, and keeps each text on one line."""

    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Double quotes keep every line of a text on one line of the file, free of trailing space.
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isidentifier() else '"')


_Dumper.add_representer(str, _represent_text)


def dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def compose(data: bytes) -> list[yaml.Node]:
    """Gives the nodes of what `parse` gives, which know their lines. JSON is read as the YAML that it nearly is."""
    with suppress(yaml.YAMLError):
        return [each for each in yaml.compose_all(data, _Loader) if each.tag != f"{_CORE}null"]
    return []


def line_at(node: yaml.Node, steps: Iterable[str | int]) -> int:
    """Follows folded keys and positions as far as they lead. A lone item stands for a list."""
    line = node.start_mark.line
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode) and isinstance(step, str):
            pair = next((each for each in reversed(node.value) if fold(each[0].value) == fold(step)), None)
            line, node = (pair[0].start_mark.line, pair[1]) if pair else (line, node)
    return int(line) + 1
