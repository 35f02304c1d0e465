"""Puts models to real releases of onnxruntime. The models of a batch share a process."""

import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import msgspec
from msgspec import Struct

from opdocgen.base import OpdocgenError, cache, limits, log
from opdocgen.model.graph import Model
from opdocgen.model.providers import PLUGINS
from opdocgen.sources.child import walk, walk_each
from opdocgen.sources.packages import interpreter_path
from opdocgen.sources.specs import SourceKind, Spec
from opdocgen.walker import Record

INSTALLED = Spec(SourceKind.INSTALLED, "onnxruntime")
_ADVICE = "to get a prediction alone, pass --no-confirm"
_WRAPPERS = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:|Exception during (?:initialization|loading): "
)
_SOURCE_LINE = re.compile(r"(\S*[/\\])?[\w.-]+\.(?:cc|cpp|cu|h|hpp):\d+ ")
_SIGNATURE_END = re.compile(r"(?: const)?(?:::<lambda\(.*?\)>)?(?: \[(?:with )?\w+ = .*?\])? ?")
_CONSTRUCTOR = re.compile(r"\b(\w+)(?:<.*>)?::\1\b")
_ABOUT_THE_GRAPH = re.compile(r"Load model from|External (?:data|initializer)|optimizer[/\\]initializer\.cc")


def _signature_length(text: str, has_arguments: bool) -> int:
    """Measures the C++ function that a text starts with. Beside a full POSIX path it has its types, and spaces."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character in "(<") - (character in ")>")
        if character == " " and depth <= 0 and (not has_arguments or "(" in text[:position]):
            ending = _SIGNATURE_END.match(text, position)
            return ending.end() if ending else position
    return 0


def plain_cause(message: str) -> str:
    """Gives onnxruntime's words without the paths and signatures of its C++, on one line."""
    text = _WRAPPERS.sub("", " ".join(message.split()))
    while place := _SOURCE_LINE.search(text):
        rest = text[place.end() :]
        length = _signature_length(rest, has_arguments="/" in (place[1] or ""))
        condition, _, explanation = rest[length:].partition(" was false. ")
        if not explanation and (kernel := _CONSTRUCTOR.search(rest[:length])):
            condition = f"in {kernel[1]}, {condition}" if condition.endswith(" was false.") else condition
        text = text[: place.start()] + (explanation or condition)
    return text.strip()


class Session(Struct, frozen=True):
    """What one release did with one model."""

    refusal: str = ""
    """The runtime's message as it came, or nothing if the model loads."""
    is_on_provider: bool = False
    """Whether it had the provider that was asked for. If not, it had the CPU alone."""
    assignment: list[tuple[str, str, str, str]] | None = None
    """The provider, domain, operator and name of each node, from a release that tells."""

    @property
    def refuses_the_graph(self) -> bool:
        """Whether it refused the model before it looked for any kernel, as it would with any provider."""
        return bool(_ABOUT_THE_GRAPH.search(self.refusal))


class Sessions:
    """Asks releases about models, and each release about each model once."""

    def __init__(
        self, scratch: Path, python: str | None, libraries: Sequence[str], provider: str | None, plugin: str
    ) -> None:
        """With a provider, each session saves the graph as it is after the basic optimization."""
        self._scratch = scratch
        self._python = python
        self._libraries = libraries
        self._plugin = plugin
        self._provider = provider or ""
        self._answers: dict[Spec, dict[str, Session | OpdocgenError]] = {}

    def optimized_copy(self, model: Model) -> Path:
        return self._scratch / f"{cache.digest(ascii(model.path))[:32]}.onnx"

    def _run(self, models: Sequence[Model], folder: Path | None) -> Record:
        request = {
            "libraries": self._libraries,
            "plugin": self._plugin,
            "provider": self._provider,
            "plugin_module": PLUGINS.get(self._provider, "").replace("-", "_"),
            "models": [
                {
                    "path": model.path,
                    "is_large": model.external_values > limits.PREPACKED_VALUES,
                    "transforms_weights": model.transforms_weights,
                    "optimized": self._provider and str(self.optimized_copy(model)),
                }
                for model in models
            ],
        }
        with tempfile.NamedTemporaryFile("w", dir=self._scratch, delete=False) as file:
            json.dump(request, file)
        subject, job = f"{models[0].path} in a real session", ["sessions", file.name]
        return walk(subject, job, self._python, folder, None, _ADVICE, _ADVICE, limits.SESSION_SECONDS)

    def _ask(self, release: Spec, models: dict[str, Model]) -> dict[str, Record | OpdocgenError]:
        from opdocgen.sources import wheels  # slow to import, and most runs install nothing

        installing = wheels.kept(release.name, release.version, interpreter_path(self._python))
        try:
            with nullcontext() if release == INSTALLED else installing as folder:
                log.info("Loading in %s %s", release.name, release.version)
                return walk_each(list(models), lambda some: self._run([models[each] for each in some], folder))
        except OpdocgenError as error:
            raise OpdocgenError(f"{error}; or, {_ADVICE}") from None

    def ask(self, release: Spec, models: Sequence[Model]) -> list[Session | OpdocgenError]:
        """Gives an error for a model that took too much time or memory, and raises one if the release is not there."""
        answers = self._answers.setdefault(release, {})
        unasked = {model.path: model for model in models if model.path not in answers}
        for path, record in (self._ask(release, unasked) if unasked else {}).items():
            if isinstance(record, OpdocgenError):
                answers[path] = record
            elif "crash" in record:
                answers[path] = Session(f"the process crashed with {record['crash']}")
            else:
                answers[path] = msgspec.convert(record, Session)
        return [answers[model.path] for model in models]
