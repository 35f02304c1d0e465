"""Asks a real release which types of each version run on one provider."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property

import onnx

from opdocgen.history import ExecutionMode
from opdocgen.history.support import FLOAT, HALF
from opdocgen.model import DEFAULT_DOMAIN, Schema, datatypes, main_types, main_variable
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import CPU
from opdocgen.notes import built_in_facts
from tools.history.nodes import Pattern, Patterns, build, patterns_for
from tools.history.sessions import CRASH, Sessions

_PREFERRED = (FLOAT, "tensor(int64)", "tensor(int32)", "tensor(bool)", "tensor(uint8)")
_NO_WAY = re.compile(
    r"Could not find an implementation|Failed to find kernel|Kernel not found|is deprecated"
    r"|is not currently registered or supported|tensor type \d+ is not supported|_inlfunc_|Inserted\w*Cast_"
    r"|Input type is 1 and attribute type is 10"  # the input was cast to float, and a tensor attribute was not
    r"|fallback to CPU EP has been explicitly disabled|was not selected by that EP|Provider type for .* is not set"
)
_NAMED_OPERATOR = re.compile(r"(?:Optype \(|operator \(|Op \(|for operator )(\w+)")
_FURTHER_PATTERNS = 3


def _is_refusal(error: str, schema: Schema, pattern: Pattern) -> bool:
    """Tells an error which says that a valid node does not run. Any other may only mean that the node is not valid."""
    is_about_the_body = any(name != schema.name for name in _NAMED_OPERATOR.findall(error))
    is_about_its_casts = "of output arg" in error and not pattern.declares_outputs and bool(pattern.inputs)
    return bool(_NO_WAY.search(error)) or is_about_the_body or is_about_its_casts


@dataclass(frozen=True)
class Result:
    """What a release did with one type of one version at one opset."""

    mode: ExecutionMode | None
    """None for a refusal, and unknown if no valid node was found."""
    models: tuple[bytes, ...] = ()
    """The model that loaded, or all that were refused."""
    partial: bool = False
    """Whether the node was refused once it had its optional inputs too."""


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


class VersionProbes:
    """The probes of one version in one release."""

    def __init__(self, schema: Schema, kernel_set: KernelSet, sessions: Sessions, known: Patterns) -> None:
        self._schema = schema
        self._sessions = sessions
        self._is_cpu = kernel_set.provider == CPU
        self._opsets = opsets_of(schema, kernel_set)
        self._main = main_variable(schema)
        self._rows = [row for coverage in kernel_set.coverage(schema) for row in coverage.combinations]
        self.with_kernel = {type_ for row in self._rows for type_ in row.get(self._main, ())}
        self.patterns = patterns_for(schema, known)

    def _mixes(self, type_: str) -> list[dict[str, str]]:
        """Chooses types for the other variables: like the main one, the usual ones, and those of the kernels."""
        allowed = {each.name: each.types for each in self._schema.type_constraints if each.types}

        def mix(choices: dict[str, tuple[str, ...]], *wanted: str) -> dict[str, str]:
            chosen = {}
            for name, types in allowed.items():
                among = choices.get(name) or types
                chosen[name] = next((each for each in (*wanted, *_PREFERRED) if each in among), among[0])
            return chosen | {self._main: type_}

        own_rows = [row for row in self._rows if type_ in row.get(self._main, ())]
        mixes = [mix(row, type_, f"tensor({datatypes.element_of(type_)})") for row in own_rows]
        mixes += mix({}, type_, f"tensor({datatypes.element_of(type_)})"), mix({})
        for row in self._rows if type_ == HALF and self._is_cpu else ():
            if FLOAT in row.get(self._main, ()):
                halved = {
                    name: HALF for name, each in mix(row).items() if each == FLOAT and HALF in allowed.get(name, ())
                }
                mixes += mix(row) | halved, mix(row)
        return [each for position, each in enumerate(mixes) if each not in mixes[:position]]

    def likely_mixes(self) -> list[dict[str, str]]:
        """Gives types for all variables, for the few types of the main one that are likeliest to run."""
        types = [each for each in main_types(self._schema) if each in self.with_kernel] or main_types(self._schema)
        likeliest = [each for each in _PREFERRED if each in types][:2] or types[:2]
        return [mix for type_ in likeliest for mix in self._mixes(type_)[:2]]

    def _way(self, type_: str, rewritten: str) -> ExecutionMode:
        if rewritten:
            return _way_in(bytes.fromhex(rewritten), self._schema)
        if type_ in self.with_kernel:
            return ExecutionMode.KERNEL
        # Casts are put in for the CPU alone, and not every provider can write its graph.
        return ExecutionMode.FUNCTION if built_in_facts(self._schema.key).needs_kernel else ExecutionMode.NOTHING

    def _try(self, pattern: Pattern, type_: str, opset: int) -> Result:
        refused, error = [], ""
        for types in self._mixes(type_):
            model = build(self._schema, pattern, types, opset).SerializeToString()
            answer = self._sessions.load(model, wants_graph=self._is_cpu and type_ not in self.with_kernel)
            if "error" not in answer:
                return Result(self._way(type_, answer["graph"]), (model,))
            if _is_refusal(answer["error"], self._schema, pattern):
                refused.append(model)
            error = error or answer["error"]
            if answer["error"] == CRASH:
                break
        if type_ in self.with_kernel and not _is_refusal(error, self._schema, pattern):
            refused = []  # the first mix is that of a kernel, and the others only missed it
        return Result(None, tuple(refused)) if refused else Result(ExecutionMode.UNKNOWN, (model,))

    @cached_property
    def _valid(self) -> Pattern | None:
        """Finds a pattern that loads for the likeliest type, or else one that lacks nothing but a way to run."""
        types = [each for each in main_types(self._schema) if each in self.with_kernel] or main_types(self._schema)
        likeliest = next((each for each in _PREFERRED if each in types), types[0])
        refused = []
        # A provider that changes the layout of tensors is not used at all below opset 7.
        opset = self._opsets[0] if self._is_cpu else self._opsets[-1]
        for pattern in self.patterns:
            mode = self._try(pattern, likeliest, opset).mode
            if mode is not ExecutionMode.UNKNOWN and (mode is not None or not self.with_kernel):
                return pattern
            if mode is None and not self._is_cpu:
                refused.append(pattern)  # a node is left to the CPU only once it was found valid
        self.patterns = refused[:_FURTHER_PATTERNS] or self.patterns  # the rest would be refused for each type again
        return next(iter(refused), None)

    def may_run(self, type_: str) -> bool:
        """Casts are put in for the CPU alone, so any other provider needs a kernel or a body."""
        schema = self._schema
        needs_none = not built_in_facts(schema.key).needs_kernel or has_body(*schema.key, schema.version)
        return self._is_cpu or type_ in self.with_kernel or needs_none

    def depends_on_opset(self, type_: str, first: Result) -> bool:
        """A kernel serves its whole version. A body and the casts are made of operators that have versions too."""
        if first.mode is ExecutionMode.KERNEL:
            return False
        is_refused_despite_kernel = first.mode is None and type_ in self.with_kernel and not self._is_cpu
        is_made_of_others = first.mode in (ExecutionMode.FUNCTION, ExecutionMode.CAST) or (
            type_ == HALF and self._is_cpu
        )
        may_hide_a_body = self._is_cpu and self._schema.extension
        may_have_body = may_hide_a_body or has_body(*self._schema.key, self._schema.version)
        return is_refused_despite_kernel or is_made_of_others or may_have_body

    def _is_refused_with_all_inputs(self, type_: str, opset: int) -> bool:
        """A body is built for the inputs that a node has, and with none it may be no more than an Identity."""
        inputs = dict.fromkeys(range(len(self._schema.inputs))) | dict(self._valid.inputs)
        if inputs == self._valid.inputs:
            return False
        return self._try(replace(self._valid, inputs=inputs), type_, opset).mode is None

    def result(self, type_: str, opset: int) -> Result:
        result = self._result(type_, opset)
        is_partial = result.mode is ExecutionMode.FUNCTION and self._is_refused_with_all_inputs(type_, opset)
        return replace(result, partial=is_partial)

    def _result(self, type_: str, opset: int) -> Result:
        if self._valid is None:
            return Result(ExecutionMode.UNKNOWN)
        first = self._try(self._valid, type_, opset)
        if first.mode is None and type_ not in self.with_kernel:
            # A body may be built only for a node whose shapes are known.
            shaped = [each for each in self.patterns if each.inputs and None not in each.inputs.values()]
            others = shaped[:_FURTHER_PATTERNS] if has_body(*self._schema.key, self._schema.version) else []
        else:
            others = self.patterns if first.mode in (None, ExecutionMode.UNKNOWN) else []
        for pattern in others:
            other = self._try(pattern, type_, opset)
            if other.mode not in (None, ExecutionMode.UNKNOWN):
                return other
            if other.mode is None and first.mode is ExecutionMode.UNKNOWN and type_ not in self.with_kernel:
                first = other
        return first


def opsets_of(schema: Schema, kernel_set: KernelSet) -> range:
    """Gives the opsets at which a version is in effect, and which the release loads."""
    release = kernel_set.release
    later = [version for version in release.versions_by_operator[schema.key] if version > schema.version]
    limit = release.newest_loadable_opset(schema.domain) or schema.version
    return range(schema.version, min([limit, *(version - 1 for version in later)]) + 1)


Results = dict[tuple[str, str, int], dict[str, dict[int, Result]]]
"""By domain, name and version, then by type, and then by opset."""


def probe(kernel_set: KernelSet, sessions: Sessions, known: Patterns) -> Results:
    """Probes each type that may run at its version's first opset, and at the later ones where those may differ."""
    results: Results = {}
    for schema in kernel_set.release.schemas:
        if opsets := opsets_of(schema, kernel_set):
            probes = VersionProbes(schema, kernel_set, sessions, known)
            by_type = results[schema.domain, schema.name, schema.version] = {}
            for type_ in main_types(schema):
                first = probes.result(type_, opsets[0]) if probes.may_run(type_) else Result(None)
                by_type[type_] = {opsets[0]: first}
                for opset in opsets[1:] if probes.depends_on_opset(type_, first) else ():
                    by_type[type_][opset] = probes.result(type_, opset)
    return results
