"""YAML with bounded size, and without YAML 1.1's surprises: `no` is text, `1e-5` a number, `010` ten."""

import re
from typing import Any, ClassVar

import yaml

from opdocgen.base import limits


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value!r} stands twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": r"[-+]?\d+",
    "float": r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?|[-+]?\.inf|\.nan",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?ai:{_pattern})\\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def _check_size(data: bytes) -> None:
    """Measures the document from its events, before anything is built or an alias is followed."""
    values = characters = 0
    anchors: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(data, _Loader):
        added = (0, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            # Until the collection ends, an alias of it is a cycle.
            anchors[event.anchor], added = (limits.YAML_VALUES, 0), (1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchors[anchor] = (values - values_before, characters - characters_before)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = added = (1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            added = anchors.get(event.anchor, added)
        values, characters = values + added[0], characters + added[1]
        if len(unclosed) > limits.NESTING:
            raise ValueError(f"it is nested more than {limits.NESTING} levels deep")
        if values > limits.YAML_VALUES or characters > limits.YAML_BYTES:
            raise ValueError(
                f"with its aliases expanded it is over the limit of {limits.YAML_VALUES:,} values "
                f"or {limits.YAML_BYTES // limits.MEBIBYTE} MiB"
            )


def _place(data: bytes, index: int) -> str:
    # Quoting the line shows what an editor does not: a tab, or a no-break space.
    quoted = [f" ({line.decode(errors='replace')[:40]!r})" for line in data.splitlines()[index : index + 1]]
    return f"line {index + 1}{''.join(quoted)}: "


def parse(data: bytes) -> Any:
    """Raises ValueError with the line of the fault."""
    try:
        _check_size(data)
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        place = _place(data, error.problem_mark.line) if error.problem_mark else ""
        raise ValueError(place + " ".join(filter(None, [error.problem, error.context]))) from None
    except yaml.YAMLError as error:
        raise ValueError(f"it is not UTF-8 text ({str(error).splitlines()[0]})") from None


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Double quotes keep every line of a text on one line of the file, free of trailing space.
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isidentifier() else '"')


_Dumper.add_representer(str, _represent_text)


def dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
