"""Turns the probes of one release into what the history stores: what runs, and where the rules were wrong."""

from functools import cache
from pathlib import Path

import onnx

from opdocgen.base import limits
from opdocgen.base.ranges import consecutive
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility.nodes import NodeChecker
from opdocgen.history import Correction, ExecutionMode, joined_supports
from opdocgen.history.support import HALF, kernel_supports
from opdocgen.model import ANY_TYPE, Schema, main_types
from opdocgen.model.graph import NodeSignature
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.release import Release
from opdocgen.notes import built_in_facts
from opdocgen.sources.models import to_model
from opdocgen.walker.nodes import model_record
from tools.history.probing import Result, Results, has_body, opsets_of
from tools.history.writing import Wheel


@cache
def _signature(model: bytes) -> NodeSignature:
    """Reads a probe as `compat` reads any model."""
    record = model_record(onnx.ModelProto.FromString(model), "a probe", limits.SUBGRAPH_NESTING)
    return to_model(Path(), record).signatures[-1]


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


def _corrections(
    type_: str, wrong: dict[tuple[ExecutionMode | None, ExecutionMode | None], list[int]]
) -> list[Correction]:
    return [
        Correction(type_, *modes, run[0], run[-1]) for modes, opsets in wrong.items() for run in consecutive(opsets)
    ]


def _checker(release: Release, cpu: Release) -> NodeChecker:
    if release is cpu:
        return NodeChecker(ReleaseSet([cpu]), None, by_rules_alone=True)
    return NodeChecker(ReleaseSet([release, cpu]), release.providers[0], by_rules_alone=True)


def probed_wheel(release: Release, cpu: Release, results: Results) -> Wheel:
    """Where no valid node was found, a kernel counts, and whether a body or casts work cannot be told."""
    [kernel_set], checker = kernel_sets([release]), _checker(release, cpu)
    wheel = Wheel(release)
    for key, by_type in results.items():
        schema = release.versions_by_operator[key[:2]][key[2]]
        with_kernel = {support.type for support in kernel_supports(kernel_set, schema)}
        for type_, by_opset in by_type.items():
            modes: dict[int, ExecutionMode | None] = {}
            wrong: dict[tuple[ExecutionMode | None, ExecutionMode | None], list[int]] = {}
            first, partial_at = by_opset[schema.version], []
            for opset in opsets_of(schema, kernel_set):
                result = by_opset.get(opset, first)
                predicted = _predictions(checker, schema, type_, result, type_ in with_kernel)
                modes[opset] = result.mode
                if result.partial:
                    partial_at.append(opset)
                if result.mode is ExecutionMode.UNKNOWN:
                    may_run = any(predicted) or has_body(*key)
                    modes[opset] = (
                        ExecutionMode.KERNEL if type_ in with_kernel else (ExecutionMode.UNKNOWN if may_run else None)
                    )
                    continue
                for mode in predicted:
                    if mode is ExecutionMode.UNKNOWN or (mode is None) != (result.mode is None):
                        wrong.setdefault((mode, result.mode), []).append(opset)
            wheel.supports.setdefault(key, []).extend(joined_supports(type_, modes, partial_at))
            wheel.corrections.setdefault(key, []).extend(_corrections(type_, wrong))
    return wheel


def _way_without_kernel(
    checker: NodeChecker, cpu: Wheel, schema: Schema, type_: str, opset: int, result: Result
) -> ExecutionMode | None:
    """A node that the CPU has no kernel for either is expanded, and stays on the provider if its whole body does."""
    if not built_in_facts(schema.key).needs_kernel:
        return result.mode
    if result.mode is ExecutionMode.KERNEL or not has_body(*schema.key, schema.version):
        return None
    outcomes = [checker.running(_signature(model), schema) for model in result.models]
    modes = {each.mode for each in outcomes if not each.fallbacks}
    corrections = cpu.corrections[schema.domain, schema.name, schema.version]
    is_doubtful = any(each.type == type_ and each.first_opset <= opset <= each.last_opset for each in corrections)
    if ExecutionMode.FUNCTION in modes and not is_doubtful:
        return ExecutionMode.FUNCTION
    return ExecutionMode.UNKNOWN if modes & {ExecutionMode.FUNCTION, ExecutionMode.UNKNOWN} else None


def predicted_wheel(release: Release, cpu: Wheel, results: Results) -> Wheel:
    """Applies the rules of `compat` to the probes of the CPU, for a provider that cannot be run here."""
    [kernel_set], checker = kernel_sets([release]), _checker(release, cpu.release)
    wheel = Wheel(release)
    for schema in release.schemas:
        key = schema.domain, schema.name, schema.version
        with_kernel = set() if schema.deprecated else {support.type for support in kernel_supports(kernel_set, schema)}
        for type_ in main_types(schema):
            by_opset = results.get(key, {}).get(type_, {})
            modes: dict[int, ExecutionMode | None] = {}
            for opset in opsets_of(schema, kernel_set):
                if type_ in with_kernel:
                    modes[opset] = ExecutionMode.KERNEL
                elif by_opset and not schema.deprecated:
                    result = by_opset.get(opset, by_opset[schema.version])
                    modes[opset] = _way_without_kernel(checker, cpu, schema, type_, opset, result)
            partial_at = [
                each for each in by_opset if by_opset[each].partial and modes.get(each) is ExecutionMode.FUNCTION
            ]
            wheel.supports.setdefault(key, []).extend(joined_supports(type_, modes, partial_at))
    return wheel


def _way_with_no_types(schema: Schema, has_kernel: bool, on_cpu: set[ExecutionMode]) -> ExecutionMode | None:
    if not built_in_facts(schema.key).needs_kernel:
        return ExecutionMode.NOTHING
    if has_kernel:
        return ExecutionMode.KERNEL
    # Whether a body that is expanded stays on the provider depends on its types.
    is_expanded = ExecutionMode.FUNCTION in on_cpu or (
        has_body(*schema.key, schema.version) and ExecutionMode.KERNEL not in on_cpu
    )
    return ExecutionMode.UNKNOWN if is_expanded else None


def tabled_wheel(release: Release, cpu: Wheel) -> Wheel:
    """Takes the word of a table that states no types."""
    [kernel_set] = kernel_sets([release])
    wheel = Wheel(release)
    for schema in release.schemas:
        key = schema.domain, schema.name, schema.version
        has_kernel, modes = bool(kernel_set.coverage(schema)), {}
        for opset in () if schema.deprecated else opsets_of(schema, kernel_set):
            on_cpu = {support.mode for support in cpu.supports.get(key, ()) if support.includes(opset)}
            modes[opset] = _way_with_no_types(schema, has_kernel, on_cpu)
        wheel.supports[key] = joined_supports(ANY_TYPE, modes)
    return wheel
