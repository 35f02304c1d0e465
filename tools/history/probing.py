"""Asks a real release which types of each version run on one provider."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain

import onnx

from opdocgen.history import ExecutionMode
from opdocgen.history.files import VersionKey
from opdocgen.history.published import Findings
from opdocgen.history.support import FLOAT, HALF
from opdocgen.model import DEFAULT_DOMAIN, Schema, datatypes
from opdocgen.model.conditions import Condition, Effect, Trait
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import CPU
from opdocgen.model.variables import DataVariable, data_variables, variable_of
from opdocgen.notes import built_in_facts
from tools.history.nodes import Pattern, build, is_bound, own_types
from tools.history.sessions import CRASH, Answer, Sessions, sessions_of
from tools.history.variants import MOST_NODES, UNTYPED, Feature, Node, Variants

log = logging.getLogger(__name__)
_PREFERRED = (FLOAT, "tensor(int64)", "tensor(int32)", "tensor(bool)", "tensor(uint8)")
_NO_WAY = re.compile(
    r"Could not find an implementation|Failed to find kernel|Kernel not found|is deprecated"
    r"|is not currently registered or supported|tensor type \d+ is not supported"
    r"|Unsupported value attribute datatype|_inlfunc_|Inserted\w*Cast_"
    r"|Input type is 1 and attribute type is 10"  # the input was cast to float, and a tensor attribute was not
    r"|fallback to CPU EP has been explicitly disabled|was not selected by that EP|Provider type for .* is not set"
)
_NAMED_OPERATOR = re.compile(r"(?:Optype \(|operator \(|Op \(|for operator )(\w+)")
_NOT_VALID = re.compile("Type Error|InferenceError|INVALID_GRAPH|invalid model")


def _is_refusal(answer: Answer, schema: Schema, pattern: Pattern, declares: bool) -> bool:
    """Tells an error which says that a valid node has no way to run. Any other may mean that the node is not valid."""
    has_subgraph = any(each.HasField("g") for each in pattern.attributes.values())
    is_about_another = any(name != schema.name for name in _NAMED_OPERATOR.findall(answer.error))
    if answer.has_loaded or (has_subgraph and is_about_another):
        return False
    is_about_its_casts = "of output arg" in answer.error and not declares and bool(pattern.inputs)
    return bool(_NO_WAY.search(answer.error)) or is_about_another or is_about_its_casts


@dataclass(frozen=True)
class Result:
    """What a release did with one type of one version at one opset."""

    mode: ExecutionMode | None
    """None if it does not run, and unknown if no valid node was found."""
    models: tuple[bytes, ...] = ()
    """The model that ran, or all that were refused."""
    fails_when_run: bool = False
    conditions: tuple[Condition, ...] = ()
    node: Node | None = None
    """The one that ran."""
    error: str = ""
    is_doubtful: bool = False
    """Whether a kernel turned down nodes that are valid for other types, so that it cannot be believed either."""


@cache
def has_body(domain: str, name: str, version: int) -> bool:
    if built_in_facts((domain, name)).has_hidden_body:
        return True
    domain = "" if domain == DEFAULT_DOMAIN else domain
    if not onnx.defs.has(name, version, domain):
        return False
    schema = onnx.defs.get_schema(name, version, domain)
    return bool(schema.function_opset_versions or schema.context_dependent_function_opset_versions)


def _way_in(rewritten: bytes, schema: Schema) -> ExecutionMode:
    """Tells from the graph that the runtime made of a node how it runs."""
    operators = [node.op_type for node in onnx.ModelProto.FromString(rewritten).graph.node]
    if not operators:
        return ExecutionMode.NOTHING
    if schema.name not in operators:
        return ExecutionMode.FUNCTION
    return ExecutionMode.KERNEL if len(operators) == 1 else ExecutionMode.CAST


def _distinct(mixes: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    return [each for position, each in enumerate(mixes) if each not in mixes[:position]]


def _conditions(effects: dict[Feature, Effect]) -> tuple[Condition, ...]:
    alike: dict[tuple[Effect, Trait, str], list[int | str]] = {}
    for feature, effect in effects.items():
        alike.setdefault((effect, feature.trait, feature.subject), []).append(feature.value)
    return tuple(Condition(*key, tuple(sorted(set(values) - {None}))) for key, values in sorted(alike.items()))


class VersionProbes:
    """The probes of one version in one release."""

    def __init__(
        self, schema: Schema, kernel_set: KernelSet, sessions: Sessions, cpu: "VersionProbes | None" = None
    ) -> None:
        """Another provider is held to the nodes that the `cpu` runs, if that runs any."""
        self._schema = schema
        self._sessions = sessions
        self._provider = kernel_set.known_provider
        self._is_cpu = kernel_set.provider == CPU
        self._opsets = opsets_of(schema, kernel_set)
        self._main = data_variables(schema)[0]
        self._rows = [row for coverage in kernel_set.coverage(schema) for row in coverage.combinations]
        self._cpu = cpu
        self._crash: Result | None = None
        self._has_run = False
        self._suspects: dict[tuple[str, str], list[Feature]] = {}

    @cached_property
    def variants(self) -> Variants:
        if self._cpu and self._could_run and self._cpu.variants.valid:
            return self._cpu.variants
        # A body may work at only some opsets, and a provider that changes the layout is not used below opset 7.
        for opset in dict.fromkeys([self._opsets[0], self._opsets[-1]] if self._is_cpu else [self._opsets[-1]]):
            variants = Variants(self._schema, self._sessions, opset, self._likely_mixes)
            if not self._could_run or variants.valid:
                break
        return variants

    @cached_property
    def _needs_no_kernel(self) -> bool:
        schema = self._schema
        return not built_in_facts(schema.key).needs_kernel or has_body(*schema.key, schema.version)

    @property
    def _could_run(self) -> bool:
        return bool(self._rows) or self._needs_no_kernel

    def has_kernel(self, variable: str, type_: str) -> bool:
        return any(type_ in row.get(variable, ()) for row in self._rows)

    def _mixes(self, variable: str, type_: str, pattern: Pattern) -> list[dict[str, str]]:
        """Chooses types for the other variables: those of the kernels, the pattern's own, the same, and the usual."""
        allowed = {each.name: each.types for each in self._schema.type_constraints if each.types}
        own, same = own_types(pattern, self._schema), (type_, f"tensor({datatypes.element_of(type_)})")

        def mix(choices: dict[str, tuple[str, ...]], *wanted: str) -> dict[str, str]:
            chosen = {}
            for name, types in allowed.items():
                among = choices.get(name) or types
                follows = same if own.get(name, type_) == own.get(variable, type_) else ()
                liked = (*wanted, *follows, own.get(name), *_PREFERRED)
                chosen[name] = next((each for each in liked if each in among), among[0])
            return chosen | {variable: type_}

        mixes = [mix(row) for row in self._rows if type_ in row.get(variable, ())]
        mixes.sort(key=lambda each: -len(each.items() & own.items()))
        mixes = [*mixes[:3], mix({}), mix({}, *same), mix({}, *_PREFERRED)]
        for row in self._rows if type_ == HALF and self._is_cpu else ():
            if FLOAT in row.get(variable, ()):
                floats = mix(row, FLOAT)
                halved = {name: HALF for name, each in floats.items() if each == FLOAT and HALF in allowed[name]}
                mixes += floats | halved, floats
        return _distinct(mixes)

    def _likely_mixes(self, pattern: Pattern) -> list[dict[str, str]]:
        """Gives types for all variables, for the few types of the main one that are likeliest to run."""
        name = self._main.name
        types = [each for each in self._main.types if self.has_kernel(name, each)] or self._main.types
        liked = dict.fromkeys([own_types(pattern, self._schema).get(name), *_PREFERRED, *types])
        likeliest = [each for each in liked if each in types][:2]
        return [mix for type_ in likeliest for mix in self._mixes(name, type_, pattern)[:2]]

    def _way(self, has_kernel: bool, rewritten: str) -> ExecutionMode:
        if rewritten:
            return _way_in(bytes.fromhex(rewritten), self._schema)
        if has_kernel:
            return ExecutionMode.KERNEL
        # Casts are put in for the CPU alone, and not every provider can write its graph.
        return ExecutionMode.FUNCTION if built_in_facts(self._schema.key).needs_kernel else ExecutionMode.NOTHING

    def _try(self, nodes: Iterable[Node], variable: str, type_: str, opset: int, option: str = "") -> Result:
        """Gives the first node that runs, or else the most telling of the errors."""
        has_kernel, refused, failed, answers = self.has_kernel(variable, type_), [], [], []
        for node in nodes:
            declared = [] if is_bound(variable, node.pattern, self._schema) else [variable]
            probe = build(self._schema, *node, opset, declared)
            answer = self._sessions.run(probe, wants_graph=self._is_cpu and not has_kernel, option=option)
            if not answer.error:
                return Result(self._way(has_kernel or bool(option), answer.graph), (probe.model,), node=node)
            if UNTYPED.search(answer.error) and not node.pattern.declares_outputs:
                return self._try(
                    [Node(replace(node.pattern, declares_outputs=True), node.types)], variable, type_, opset
                )
            is_refusal = _is_refusal(
                answer, self._schema, node.pattern, bool(declared) or node.pattern.declares_outputs
            )
            answers.append((answer.error, is_refusal))
            if answer.has_loaded:
                failed.append(Result(None, (probe.model,), fails_when_run=True, error=answer.error))
            elif is_refusal:
                refused.append(probe.model)
            if answer.error == CRASH:
                break
        # The first mix is that of a kernel, and the others may only have missed it.
        [(error, is_refusal), *_] = answers
        if refused and not failed and (is_refusal or not has_kernel):
            return Result(None, tuple(refused), error=error)
        return failed[0] if failed else Result(ExecutionMode.UNKNOWN, error=error)

    def _try_pattern(self, pattern: Pattern, variable: str, type_: str, opset: int, option: str = "") -> Result:
        nodes = (Node(pattern, each) for each in self._mixes(variable, type_, pattern))
        return self._try(nodes, variable, type_, opset, option)

    @cached_property
    def _patterns(self) -> list[Pattern]:
        """The valid ones. If none has run, the first that lacks nothing but a way to run stands in."""
        if self.variants.valid:
            return [node.pattern for node in self.variants.valid]
        patterns = self.variants.patterns
        for pattern in chain(patterns, (replace(each, declares_outputs=True) for each in patterns)):
            type_ = self._likely_mixes(pattern)[0][self._main.name]
            if self._try_pattern(pattern, self._main.name, type_, self._opsets[-1]).mode is not ExecutionMode.UNKNOWN:
                return [pattern]
        return []

    def _result(self, variable: str, type_: str, opset: int) -> Result:
        """A kernel counts if it runs any node. A body is built anew for each, so there the ordinary node decides."""
        written_for = [each for each in self.variants.patterns if own_types(each, self._schema).get(variable) == type_]
        patterns = list(dict.fromkeys([*self._patterns[:1], *written_for[:MOST_NODES], *self._patterns]))
        results = []
        for pattern in patterns[: 2 * MOST_NODES] if self._patterns else ():
            result = self._try_pattern(pattern, variable, type_, opset)
            is_refused = result.mode is None and not result.fails_when_run
            if result.node or (is_refused and not (results or self.has_kernel(variable, type_))):
                return result
            if result.mode and not (self._is_cpu or _NOT_VALID.search(result.error)):
                # DirectML makes a kernel as it loads a model whose shapes are all known, and else at the first run.
                result = replace(result, mode=None, fails_when_run=True)
            results.append(result)
            if result.error == CRASH:
                break
        found = min(results, key=lambda each: (not each.fails_when_run, each.mode is not None), default=None)
        if found is None or (found.fails_when_run and not self.variants.valid):
            return Result(ExecutionMode.UNKNOWN, error=found.error if found else "")
        return replace(
            found, is_doubtful=bool(found.mode and self.variants.valid) and not _NOT_VALID.search(found.error)
        )

    def _failures(self, feature: Feature, variable: str, ran: Node, opset: int) -> list[tuple[Effect, Pattern]]:
        """Tells what becomes of each node with a trait. There is nothing to tell once one of them runs."""
        type_, found, errors = ran.types[variable], [], []
        for pattern, types in self.variants.running_with(feature):
            mixes = _distinct([ran.types, types | {variable: type_}, *self._mixes(variable, type_, pattern)[:1]])
            result = self._try((Node(pattern, each) for each in mixes), variable, type_, opset)
            if result.node:
                return []
            if result.fails_when_run:
                found.append((Effect.FAILS, pattern))
            elif result.mode is None:
                found.append((Effect.REFUSED if self._is_cpu else Effect.FALLS_BACK, pattern))
            elif types in mixes and not _NOT_VALID.search(result.error):
                found.append((Effect.REFUSED, pattern))
            errors.append(result.error)
        if found:
            log.debug("%s: %s %s: %s", self._case(variable, type_, opset), feature[1:], found[0][0], errors[0])
        return found

    def _conditions(self, variable: str, ran: Node, opset: int) -> tuple[Condition, ...]:
        """Tries every trait at the first opset at which a type runs, and at later ones only those that did not run.

        A software device is slow, so there the first type also stands for the others, but for float16.
        """
        type_, own = ran.types[variable], self.variants.features(ran.pattern)
        case = (variable, type_) if self._is_cpu else (self._main.name, HALF if type_ == HALF else "")
        suspects = [each for each in self._suspects.get(case, self.variants.witnesses) if each not in own]
        failures = {each: found for each in suspects if (found := self._failures(each, variable, ran, opset))}
        self._suspects.setdefault(case, list(failures))
        for feature in reversed(self._suspects[case]):
            # A trait is not to blame if each node with it has another that is.
            traits = [self.variants.features(pattern) for _, pattern in failures.get(feature, ())]
            if traits and all((failures.keys() - {feature}).intersection(each) for each in traits):
                del failures[feature]
        effects = {feature: found[0][0] for feature, found in failures.items()}
        return _conditions(effects | dict.fromkeys(self.variants.failing if self._is_cpu else (), Effect.FAILS))

    def _case(self, variable: str, type_: str, opset: int) -> str:
        return f"{self._schema.short_name}-{self._schema.version} {variable} {type_} {opset}"

    def _with_option(self, variable: str, type_: str, opset: int) -> Result:
        for option, enabled in self._provider.type_options:
            for pattern in self._patterns[:1] if type_ == enabled and self._rows else ():
                if (result := self._try_pattern(pattern, variable, type_, opset, option)).node:
                    return replace(result, conditions=(Condition(Effect.FALLS_BACK, Trait.OPTION, option),))
        return Result(None)

    def result(self, variable: str, type_: str, opset: int, *, with_conditions: bool = True) -> Result:
        if not self.may_run(variable, type_):
            return self._with_option(variable, type_, opset)
        result = self._crash or self._result(variable, type_, opset)
        if result.error == CRASH and not self._is_cpu and not self._has_run:
            self._crash = result  # each new process takes seconds, and nothing of this version has run
        if result.node:
            self._has_run = True
            return replace(result, conditions=self._conditions(variable, result.node, opset) if with_conditions else ())
        if result.mode or result.fails_when_run:
            log.debug("%s: %s: %s", self._case(variable, type_, opset), result.mode or "fails", result.error)
            return result
        return with_option if (with_option := self._with_option(variable, type_, opset)).node else result

    def may_run(self, variable: str, type_: str) -> bool:
        """Casts are put in for the CPU alone, so any other provider needs a kernel or a body."""
        return self._is_cpu or self.has_kernel(variable, type_) or self._needs_no_kernel

    def depends_on_opset(self, variable: str, type_: str, first: Result) -> bool:
        """A kernel serves its whole version. A body and the casts are made of operators that have versions too."""
        if first.mode is ExecutionMode.KERNEL:
            return False
        is_refused_despite_kernel = first.mode is None and self.has_kernel(variable, type_) and not self._is_cpu
        is_made_of_others = first.mode in (ExecutionMode.FUNCTION, ExecutionMode.CAST) or (
            type_ == HALF and self._is_cpu
        )
        may_hide_a_body = self._is_cpu and self._schema.extension
        may_have_body = may_hide_a_body or has_body(*self._schema.key, self._schema.version)
        return is_refused_despite_kernel or is_made_of_others or may_have_body

    def by_opset(self, variable: str, type_: str) -> dict[int, Result]:
        """Probes a type at its version's first opset, and at the later ones where those may differ."""
        first, *later = self._opsets
        found = {first: self.result(variable, type_, first)}
        if self.depends_on_opset(variable, type_, found[first]):
            found |= {opset: self.result(variable, type_, opset) for opset in later}
        return {opset: replace(result, node=None) for opset, result in found.items()}

    def findings(self) -> Findings:
        for feature in self.variants.failing:
            log.debug("%s-%s: %s fails", self._schema.short_name, self._schema.version, feature[1:])
        return self.variants.findings() if self._could_run else {}


def opsets_of(schema: Schema, kernel_set: KernelSet) -> range:
    """Gives the opsets at which a version is in effect, and which the release loads."""
    release = kernel_set.release
    later = [version for version in release.versions_by_operator[schema.key] if version > schema.version]
    limit = release.newest_loadable_opset(schema.domain) or schema.version
    return range(schema.version, min([limit, *(version - 1 for version in later)]) + 1)


@dataclass
class VersionResults:
    """All that the probes of one version found."""

    by_type: dict[tuple[DataVariable, str], dict[int, Result]] = field(default_factory=dict)
    """By variable and type, and then by opset."""
    values: Findings = field(default_factory=dict)


Results = dict[VersionKey, VersionResults]
Parameters = Mapping[VersionKey, Iterable[str]]
"""Those of each version that carry data in any release, as `DataVariable` names them."""


def _version_results(probes: VersionProbes, schema: Schema, parameters: Iterable[str]) -> VersionResults:
    found = VersionResults()
    for variable in filter(None, (variable_of(schema, each) for each in parameters)):
        for type_ in sorted(variable.types, key=lambda each: each != FLOAT):
            found.by_type[variable, type_] = probes.by_opset(variable.name, type_)
    return found


def probe(kernel_set: KernelSet, cpu: KernelSet, parameters: Parameters) -> Results:
    """Probes the versions that `parameters` has, each in the data variables of those parameters.

    `cpu` is that of the same release, or of the last one before it.
    """
    results: Results = {}
    with sessions_of(kernel_set) as sessions, nullcontext() if kernel_set is cpu else sessions_of(cpu) as on_cpu:
        for schema in kernel_set.release.schemas:
            key = schema.domain, schema.name, schema.version
            if key in parameters and opsets_of(schema, kernel_set):
                own = on_cpu and cpu.own_copy(schema)
                reference = VersionProbes(own, cpu, on_cpu) if own and opsets_of(own, cpu) else None
                probes = VersionProbes(schema, kernel_set, sessions, reference)
                results[key] = _version_results(probes, schema, parameters[key])
                results[key].values = {} if on_cpu or schema.deprecated else probes.findings()
    return results
