"""Turns the probes of one release into what the history stores: what runs, and where the rules were wrong."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import msgspec
import onnx
import yaml
from msgspec.structs import replace
from packaging.version import Version

from opdocgen.base import limits
from opdocgen.base.ranges import consecutive
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility.nodes import NodeChecker
from opdocgen.history import Correction, ExecutionMode, TypeSupport, joined_supports
from opdocgen.history.support import HALF
from opdocgen.model import DEFAULT_DOMAIN, Schema
from opdocgen.model.conditions import Condition, Effect, Trait
from opdocgen.model.graph import NodeSignature
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.providers import CPU, short_provider
from opdocgen.model.release import Release
from opdocgen.model.variables import ANY_TYPE, DataVariable, variable_of
from opdocgen.notes import built_in_facts
from opdocgen.sources.models import to_model
from opdocgen.walker.nodes import model_record
from tools.history.nodes import written_lists
from tools.history.probing import Parameters, Result, Results, VersionResults, has_body, opsets_of
from tools.history.sessions import CRASH
from tools.history.writing import Wheel

_DEVICE_LACKS_IT = "887A0004"  # DXGI_ERROR_UNSUPPORTED
_OUT_OF_MEMORY = "8007000E"  # a shader that does nothing leaves any number where the size of an output should be


@cache
def _signature(model: bytes) -> NodeSignature:
    """Reads a probe as `compat` reads any model."""
    record = model_record(onnx.ModelProto.FromString(model), "a probe", limits.SUBGRAPH_NESTING)
    return to_model(Path(), record).signatures[-1]


def _with_kernel(kernel_set: KernelSet, schema: Schema, variable: DataVariable) -> set[str]:
    return {type_ for coverage in kernel_set.coverage(schema) for type_ in coverage.types(variable.name)}


def _predictions(
    checker: NodeChecker, schema: Schema, type_: str, result: Result, has_kernel: bool
) -> set[ExecutionMode | None]:
    """Gives what the rules say of the models that decided a result."""
    if has_kernel:
        return {ExecutionMode.KERNEL}
    if not built_in_facts(schema.key).needs_kernel:
        return {ExecutionMode.NOTHING}
    if not (
        type_ == HALF
        or result.mode in (ExecutionMode.FUNCTION, ExecutionMode.CAST)
        or has_body(*schema.key, schema.version)
    ):
        return {None}
    outcomes = [checker.running(_signature(model), schema) for model in result.models]
    return {None if each.fallbacks else each.mode for each in outcomes} or {None}


def _checker(release: Release, cpu: Release) -> NodeChecker:
    if release is cpu:
        return NodeChecker(ReleaseSet([cpu]), None, by_rules_alone=True)
    return NodeChecker(ReleaseSet([release, cpu]), release.providers[0], by_rules_alone=True)


def _on_a_software_device(result: Result, schema: Schema, of_version: VersionResults, has_kernel: bool) -> Result:
    """A crash, or a failure of every type, may be due to the device or to Wine, and not to the provider."""
    if not result.fails_when_run:
        return result
    if _OUT_OF_MEMORY in result.error or schema.name in written_lists()["read back"]:
        return Result(ExecutionMode.KERNEL if has_kernel else ExecutionMode.FUNCTION, result.models)
    modes = {each.mode for by_opset in of_version.by_type.values() for each in by_opset.values()}
    is_trusted = (
        modes - {None, ExecutionMode.UNKNOWN} and result.error != CRASH and _DEVICE_LACKS_IT not in result.error
    )
    return result if is_trusted else Result(ExecutionMode.UNKNOWN, is_doubtful=True)


def _corrections(
    type_: str,
    variable: DataVariable,
    results: Mapping[int, Result],
    predicted: Mapping[int, set[ExecutionMode | None]],
) -> Iterator[Correction]:
    """Where a body is refused, the main variable takes the blame. A further one takes it only for its own kernels."""
    wrong: dict[tuple[ExecutionMode | None, ExecutionMode | None, bool], list[int]] = {}
    for opset, result in results.items():
        needs_option = any(each.trait is Trait.OPTION for each in result.conditions)
        for mode in predicted[opset] if result.mode is not ExecutionMode.UNKNOWN and not needs_option else ():
            is_wrong = mode is ExecutionMode.UNKNOWN or (mode is None) != (result.mode is None)
            if is_wrong and (mode is ExecutionMode.KERNEL or result.fails_when_run or not variable.parameter):
                wrong.setdefault((mode, result.mode, result.fails_when_run), []).append(opset)
    for (mode, real, fails), opsets in wrong.items():
        for run in consecutive(opsets):
            yield Correction(type_, mode, real, run[0], run[-1], fails, variable.parameter)


def _mode(result: Result, predicted: set[ExecutionMode | None], schema: Schema) -> ExecutionMode | None:
    """Where no valid node was found, a kernel counts, and whether a body or casts work cannot be told."""
    if result.mode is not ExecutionMode.UNKNOWN:
        return result.mode
    if predicted == {ExecutionMode.KERNEL} and not result.is_doubtful:
        return ExecutionMode.KERNEL
    return ExecutionMode.UNKNOWN if any(predicted) or has_body(*schema.key, schema.version) else None


def _of_valid_nodes(conditions: Iterable[Condition], schema: Schema) -> tuple[Condition, ...]:
    """The CPU also takes names that came with a later version of onnx's, and no provider need run those."""
    domain = "" if schema.domain == DEFAULT_DOMAIN else schema.domain
    if schema.defined_by != "onnx" or not onnx.defs.has(schema.name, schema.version, domain):
        return tuple(conditions)
    standard = onnx.defs.get_schema(schema.name, schema.version, domain)
    text = " ".join([standard.doc or "", *(each.description for each in standard.attributes.values())])
    found = []
    for condition in conditions:
        values = tuple(each for each in condition.values if isinstance(each, int) or each in text)
        if values or not condition.values:
            found.append(replace(condition, values=values))
    return tuple(found)


def probed_wheel(release: Release, cpu: Release, results: Results) -> Wheel:
    [kernel_set], checker = kernel_sets([release]), _checker(release, cpu)
    wheel = Wheel(release, values={key: each.values for key, each in results.items()})
    for key, of_version in results.items():
        schema = release.versions_by_operator[key[:2]][key[2]]
        wheel.supports[key], wheel.corrections[key] = [], []
        for (variable, type_), by_opset in of_version.by_type.items():
            found = {opset: by_opset.get(opset, by_opset[schema.version]) for opset in opsets_of(schema, kernel_set)}
            has_kernel = type_ in _with_kernel(kernel_set, schema, variable)
            if kernel_set.provider != CPU:
                found = {
                    opset: _on_a_software_device(each, schema, of_version, has_kernel) for opset, each in found.items()
                }
            predicted = {opset: _predictions(checker, schema, type_, each, has_kernel) for opset, each in found.items()}
            modes = {opset: _mode(result, predicted[opset], schema) for opset, result in found.items()}
            conditions = {opset: _of_valid_nodes(result.conditions, schema) for opset, result in found.items()}
            wheel.supports[key] += joined_supports(type_, variable.parameter, modes, conditions)
            wheel.corrections[key] += _corrections(type_, variable, found, predicted)
    return wheel


def _way_without_kernel(
    checker: NodeChecker, schema: Schema, result: Result, corrections: Iterable[Correction], opset: int
) -> ExecutionMode | None:
    """A node that the CPU has no kernel for either is expanded, and stays on the provider if its whole body does."""
    if not built_in_facts(schema.key).needs_kernel:
        return result.mode
    if result.mode is ExecutionMode.KERNEL or not has_body(*schema.key, schema.version):
        return None
    outcomes = [checker.running(_signature(model), schema) for model in result.models]
    modes = {each.mode for each in outcomes if not each.fallbacks}
    is_doubtful = any(each.first_opset <= opset <= each.last_opset for each in corrections)
    if ExecutionMode.FUNCTION in modes and not is_doubtful:
        return ExecutionMode.FUNCTION
    return ExecutionMode.UNKNOWN if modes & {ExecutionMode.FUNCTION, ExecutionMode.UNKNOWN} else None


def predicted_wheel(release: Release, cpu: Wheel, results: Results, parameters: Parameters) -> Wheel:
    """Applies the rules of `compat` to the probes of the CPU, for a provider that cannot be run here."""
    [kernel_set], checker = kernel_sets([release]), _checker(release, cpu.release)
    wheel = Wheel(release)
    for schema in release.schemas:
        key = schema.domain, schema.name, schema.version
        if key not in parameters or schema.deprecated:
            continue
        by_type = results.get(key, VersionResults()).by_type
        on_cpu = {(variable.parameter, type_): by_opset for (variable, type_), by_opset in by_type.items()}
        for variable in filter(None, (variable_of(schema, each) for each in parameters[key])):
            with_kernel = _with_kernel(kernel_set, schema, variable)
            for type_ in variable.types:
                by_opset, modes = on_cpu.get((variable.parameter, type_)), {}
                corrections = [
                    each for each in cpu.corrections.get(key, ()) if variable.parameter or each.type == type_
                ]
                for opset in opsets_of(schema, kernel_set):
                    if type_ in with_kernel:
                        modes[opset] = ExecutionMode.KERNEL
                    elif by_opset:
                        result = by_opset.get(opset, by_opset[schema.version])
                        modes[opset] = _way_without_kernel(checker, schema, result, corrections, opset)
                wheel.supports.setdefault(key, []).extend(joined_supports(type_, variable.parameter, modes, {}))
    return wheel


def tabled_wheel(release: Release) -> Wheel:
    """Takes the word of a table that states no types. A kernel's note names the only format that has it."""
    [kernel_set] = kernel_sets([release])
    wheel, provider = Wheel(release), kernel_set.known_provider
    for schema in (each for each in release.schemas if not each.deprecated):
        modes, conditions = {}, {}
        for coverage in kernel_set.coverage(schema):
            opsets = range(coverage.first_opset, (coverage.last_opset or coverage.first_opset) + 1)
            modes |= dict.fromkeys(opsets, ExecutionMode.KERNEL)
            if coverage.note == provider.default_format:
                condition = Condition(Effect.FALLS_BACK, Trait.STATED, f"in any format but {coverage.note}")
            else:
                condition = Condition(Effect.FALLS_BACK, Trait.OPTION, f"that selects {coverage.note}")
            conditions |= dict.fromkeys(opsets, (condition,) if coverage.note else ())
        wheel.supports[schema.domain, schema.name, schema.version] = joined_supports(ANY_TYPE, "", modes, conditions)
    return wheel


@cache
def _read_conditions() -> list[tuple[dict[str, object], Condition]]:
    rows = yaml.safe_load(Path(__file__).with_name("conditions.yaml").read_text(encoding="utf-8"))
    fields = [[row["effect"], row["trait"], row["subject"], row.get("values", []), True] for row in rows]
    return list(zip(rows, msgspec.convert(fields, list[Condition]), strict=True))


def _with_conditions(support: TypeSupport, read: list[Condition]) -> TypeSupport:
    found = [each for each in support.conditions if not each.is_read]
    return replace(support, conditions=(*found, *read) if support.mode is ExecutionMode.KERNEL else tuple(found))


def add_read_conditions(wheel: Wheel) -> None:
    """Replaces the conditions that were read in the source by those of conditions.yaml."""
    release = wheel.release
    for key, supports in wheel.supports.items():
        schema, read = release.versions_by_operator[key[:2]][key[2]], []
        names = {each.name for each in (*schema.attributes, *schema.parameters)}
        for row, condition in _read_conditions():
            is_meant = row["provider"] == short_provider(release.providers[0]) and schema.short_name in row["operators"]
            can_occur = condition.subject in names or condition.trait in (Trait.STATED, Trait.PROCESSOR)
            if is_meant and can_occur and Version(row.get("first", "0")) <= Version(release.version):
                read.append(condition)
        supports[:] = [_with_conditions(each, read) for each in supports]
