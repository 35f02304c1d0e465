"""Real sessions have the last word. This starts them, chooses which releases to ask, and weighs their answers."""

import json
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from opdocgen.base import OpdocgenError, cache, limits, log
from opdocgen.compatibility import Problem, Verdict
from opdocgen.compatibility.targets import RuntimeTarget
from opdocgen.model import OperatorKey, domain_name, short_name
from opdocgen.model.graph import Model
from opdocgen.model.providers import PLUGINS, short_provider
from opdocgen.sources.child import walk, walk_each
from opdocgen.sources.packages import interpreter_path
from opdocgen.sources.specs import INSTALLED, Spec
from opdocgen.walker import Record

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


_RELEASES_AT_A_TIME = 2


def _causes(problems: Sequence[Problem]) -> frozenset[object]:
    return frozenset((each.kind, each.domain, each.operator, each.subject) for each in problems)


def _was_predicted(refusal: str, verdict: Verdict) -> bool:
    """onnxruntime names what it refuses. In a function body, that is another operator than the node's."""
    for problem in verdict.problems:
        is_named = (problem.operator or problem.subject or "") in refusal
        if is_named or (problem.kind == "no-kernel" and "NOT_IMPLEMENTED" in refusal):
            return True
    return False


def _remark(message: str) -> Problem:
    return Problem("session", None, None, None, (), message)


def _with_assignment(verdict: Verdict, assignment: Sequence[tuple[str, str, str, str]], provider: str) -> Verdict:
    """Puts where the nodes really went in the place of the prediction, which still gives the reasons."""
    left: dict[OperatorKey, list[str]] = {}
    for taker, domain, operator, name in assignment:
        if taker != provider:
            left.setdefault((domain_name(domain), operator), []).append(name or operator)
    predicted = {(each.domain, each.operator): each for each in verdict.fallbacks}
    fallbacks = []
    for key, names in left.items():
        plain = Problem("fallback", *key, None, (), f"{short_name(*key)} is not taken by {short_provider(provider)}")
        reason = predicted.get(key, plain)
        fallbacks.append(replace(reason if len(reason.nodes) == len(names) else plain, nodes=tuple(names)))
    count = sum(map(len, left.values()))
    return replace(verdict, fallbacks=tuple(fallbacks), staying=len(assignment) - count, falling_back=count)


class Inquiry:
    """The verdicts on one model, as sessions turn them from predictions into facts."""

    def __init__(self, path: Path, model: Model, predicted: Sequence[Verdict], schemas_only: Collection[str]) -> None:
        """`schemas_only` names the user's operators that no session can be given a kernel for."""
        self.model = model
        self.error: OpdocgenError | None = None
        self._path = path
        self._predicted = predicted
        self._schemas_only = {signature.name for signature in model.signatures if signature.name in schemas_only}
        self._sessions: dict[int, Session] = {}
        self._stand_in: tuple[Verdict, Session] | None = None

    @property
    def has_assignment(self) -> bool:
        return any(each.assignment for each in self._sessions.values())

    def _stretches(self, targets: Sequence[RuntimeTarget]) -> Iterator[list[int]]:
        """Gives the positions of releases in a row that can be asked, and that the history predicts alike."""
        askable = (position for position, each in enumerate(targets) if each.runtime)
        for _, stretch in groupby(askable, lambda position: _causes(self._predicted[position].problems)):
            yield list(stretch)

    def next_to_ask(self, targets: Sequence[RuntimeTarget]) -> set[int]:
        """Takes the ends of each stretch, and then halves each gap between two releases that answer differently."""
        wanted = set()
        for stretch in self._stretches(targets):
            wanted |= {stretch[0], stretch[-1], *(each for each in stretch if not targets[each].is_inside_a_range)}
            asked = [index for index, position in enumerate(stretch) if position in self._sessions]
            for first, last in pairwise(asked):
                if bool(self._sessions[stretch[first]].refusal) != bool(self._sessions[stretch[last]].refusal):
                    wanted.add(stretch[(first + last) // 2])
        return set() if self.error else wanted - self._sessions.keys()

    def note(self, position: int, answer: Session | OpdocgenError) -> None:
        """Takes the answer of one target."""
        if isinstance(answer, Session):
            self._sessions[position] = answer
        else:
            self.error = answer

    def note_stand_in(
        self, predicted: Verdict, answer: Session | OpdocgenError, targets: Sequence[RuntimeTarget]
    ) -> None:
        """Takes the answer of the installed release, and what was predicted for its CPU."""
        if isinstance(answer, OpdocgenError):
            self.error = answer
        elif answer.is_on_provider and any(each.is_installed for each in targets):
            self._sessions |= {position: answer for position, each in enumerate(targets) if each.is_installed}
        else:
            self._stand_in = predicted, answer

    def _counts(self, session: Session) -> bool:
        """A session knows nothing of such operators, so that it refuses them says nothing."""
        return not ("registered" in session.refusal and any(name in session.refusal for name in self._schemas_only))

    def _cause(self, session: Session) -> str:
        """The words are the same in every clone, and name the user's file in place of our copy."""
        cause = plain_cause(session.refusal).replace(self.model.path, str(self._path))
        return cause.replace(str(self._path.absolute().parent / "-").removesuffix("-"), "")

    def _confirmed(self, predicted: Verdict, session: Session, provider: str | None) -> Verdict:
        if session.refusal:
            problems = (_remark(f"onnxruntime says: {self._cause(session)}"), *predicted.problems)
            return replace(predicted, loads=False, problems=problems, confirmed=True)
        loading = replace(
            predicted, loads=True, problems=(), unchecked=(), overruled=predicted.problems, confirmed=True
        )
        return _with_assignment(loading, session.assignment, provider) if provider and session.assignment else loading

    def _unasked(self, target: RuntimeTarget, position: int, answers: Sequence[tuple[Verdict, Session]]) -> Verdict:
        """A prediction stands unless a session has shown that the history misjudges this model."""
        verdict = self._predicted[position]
        surprises = [(own, each) for own, each in answers if each.refusal and not _was_predicted(each.refusal, own)]
        if self._stand_in in surprises and not target.runtime and self._stand_in[1].refuses_the_graph:
            said = _remark(f"onnxruntime {self._stand_in[0].release} says: {self._cause(self._stand_in[1])}")
            return replace(verdict, loads=False, problems=(said, *verdict.problems))
        if verdict.problems:
            overruled = [_causes(own.problems) for own, each in answers if not each.refusal]
            before = max((each for each in self._sessions if each < position), default=position)
            if target.runtime and before in self._sessions and not self._sessions[before].refusal:
                # The other end of its stretch loads too, or this one would have been asked.
                verdict = replace(verdict, loads=True, problems=(), overruled=verdict.problems)
            elif not target.runtime and any(_causes(verdict.problems) <= each for each in overruled):
                return replace(verdict, loads=None, problems=(), unchecked=(*verdict.problems, *verdict.unchecked))
        if verdict.loads and surprises:
            own, session = surprises[-1]
            cause = (
                f" on the CPU: {self._cause(session)}"
                if surprises[-1] == self._stand_in
                else ", for a cause that was not predicted"
            )
            said = _remark(f"onnxruntime {own.release} refuses the model{cause}")
            return replace(verdict, loads=None, unchecked=(said, *verdict.unchecked))
        return verdict

    def verdicts(self, targets: Sequence[RuntimeTarget], provider: str | None) -> list[Verdict]:
        sessions = {position: each for position, each in self._sessions.items() if self._counts(each)}
        answers = [(self._predicted[position], sessions[position]) for position in sorted(sessions)]
        if self._stand_in and self._counts(self._stand_in[1]):
            answers.append(self._stand_in)
        return [
            self._confirmed(self._predicted[position], sessions[position], provider)
            if position in sessions
            else self._unasked(target, position, answers)
            for position, target in enumerate(targets)
        ]


def ask_targets(inquiries: Sequence[Inquiry], targets: Sequence[RuntimeTarget], sessions: Sessions) -> None:
    """Asks in rounds, each release about all the models that wait for it."""

    def ask(position: int, waiting: list[Inquiry]) -> None:
        runtime = targets[position].runtime
        assert runtime
        answers = sessions.ask(runtime, [each.model for each in waiting])
        for inquiry, answer in zip(waiting, answers, strict=True):
            inquiry.note(position, answer)

    while True:
        waiting: dict[int, list[Inquiry]] = {}
        for inquiry in inquiries:
            for position in sorted(inquiry.next_to_ask(targets)):
                waiting.setdefault(position, []).append(inquiry)
        if not waiting:
            return
        with ThreadPoolExecutor(_RELEASES_AT_A_TIME) as pool:
            list(pool.map(ask, waiting, waiting.values()))
