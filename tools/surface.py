"""Prints the public surface of the opdocgen that it imports, one fact on each line.

Each release has its list in tests/data/surface, and a test holds every later version to all of them.
"""

import dataclasses
import enum
import gc
import inspect
import re
import tempfile
import typing
from collections.abc import Iterator
from pathlib import Path

import click
import jinja2
import opdocgen.templates

import opdocgen
import opdocgen.cli
import opdocgen.sphinx

# Private modules move, so the classes that hold the config keys and the directives are found by name.
_CONFIG_CLASSES = ("Options", "_Table")
_SAMPLE = "operators: [{name: Op}]"


def _own_classes(hint: object) -> Iterator[type]:
    if isinstance(hint, type) and hint.__module__.startswith("opdocgen"):
        yield hint
    for argument in typing.get_args(hint):
        yield from _own_classes(argument)


def _arguments(owner: str, function: object) -> Iterator[str]:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, parameter in enumerate(parameters):
        yield f"argument {owner}({parameter.name})"
        if parameter.default is not parameter.empty:
            yield f"optional {owner}({parameter.name})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and not inspect.isclass(function):
            yield f"position {owner}({parameter.name}) {position}"


def _members(cls: type, seen: set[type]) -> Iterator[str]:
    """Lists a class, and then those that its fields and properties lead to."""
    if cls in seen:
        return
    seen.add(cls)
    if issubclass(cls, enum.Enum):
        yield from (f"value {cls.__name__}.{member.name} {member.value}" for member in cls)
    hints = typing.get_type_hints(cls) if dataclasses.is_dataclass(cls) else {}
    for name, member in vars(cls).items():
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if getter:
            hints[name] = typing.get_type_hints(getter).get("return")
        elif inspect.isfunction(member) and not name.startswith("_"):
            yield f"method {cls.__name__}.{name}"
            yield from _arguments(f"{cls.__name__}.{name}", member)
    if dataclasses.is_dataclass(cls):
        yield from _arguments(cls.__name__, cls)
    for name, hint in hints.items():
        if not name.startswith("_"):
            yield f"field {cls.__name__}.{name}"
            for other in _own_classes(hint):
                yield from _members(other, seen)


def _python() -> Iterator[str]:
    seen: set[type] = set()
    for name in opdocgen.__all__:
        yield f"name {name}"
        value = getattr(opdocgen, name)
        yield from _members(value, seen) if inspect.isclass(value) else _arguments(name, value)


def _commands() -> Iterator[str]:
    context = click.Context(opdocgen.cli.cli)
    for name in opdocgen.cli.cli.list_commands(context):
        yield f"command {name}"
        for option in opdocgen.cli.cli.get_command(context, name).params:
            for flag in option.opts if isinstance(option, click.Option) else ():
                yield f"flag {name} {flag}"
                yield from (f"choice {name} {flag} {each}" for each in getattr(option.type, "choices", ()))
            if name == "render" and option.name == "format":
                yield from (f"format {each}" for each in re.findall(r"[a-z][\w-]+(?=[,.])", option.help))


def _classes_named(names: tuple[str, ...]) -> list[type]:
    classes = (each for each in gc.get_objects() if isinstance(each, type) and each.__name__ in names)
    return [each for each in classes if each.__module__.startswith("opdocgen")]


def _config_and_sphinx() -> Iterator[str]:
    for cls in _classes_named(_CONFIG_CLASSES):
        yield from (f"config {field.name}" for field in dataclasses.fields(cls))
    [domain] = _classes_named(("OnnxDomain",))
    yield from (f"role {name}" for name in domain.roles)
    for name, directive in domain.directives.items():
        yield f"directive {name}"
        yield from (f"directive {name} :{option}:" for option in getattr(directive, "known_options", ()))
    setup = inspect.getsource(opdocgen.sphinx.setup)
    yield from (f"setting {name}" for name in re.findall(r'add_config_value\("(\w+)"', setup))


def _templates() -> Iterator[str]:
    folder = Path(opdocgen.templates.__file__).parent
    for path in folder.rglob("*.jinja"):
        for block in re.findall(r"\{%-? *block (\w+)", path.read_text(encoding="utf-8")):
            yield f"block {path.relative_to(folder).as_posix()} {block}"
    with tempfile.TemporaryDirectory() as name:
        source, template = Path(name, "ops.yaml"), Path(name, "markdown", "summary.md.jinja")
        template.parent.mkdir()
        source.write_text(_SAMPLE)
        template.write_text("{{ site.__dir__() | join(' ') }}")
        gc.disable()  # so that Jinja's environment is still there to be asked for its filters
        [text] = opdocgen.render(opdocgen.load(source), "summary", templates=name).values()
        environments = [each for each in gc.get_objects() if type(each) is jinja2.Environment]
        gc.enable()
    yield from (f"variable site.{name}" for name in text.split() if not name.startswith("_"))
    for environment in environments:
        yield from (f"filter {name}" for name in environment.filters.keys() - jinja2.defaults.DEFAULT_FILTERS.keys())


def surface() -> list[str]:
    return sorted({*_python(), *_commands(), *_config_and_sphinx(), *_templates()})


if __name__ == "__main__":
    print("\n".join(surface()))
