"""Turns the probes of one release into what the history stores: what runs, and where the rules were wrong."""

from functools import cache
from pathlib import Path

import onnx

from opdocgen.base import limits
from opdocgen.base.ranges import runs
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility.nodes import NodeChecker
from opdocgen.history import Correction, ExecutionMode, reaches_of
from opdocgen.history.support import HALF, kernel_reaches
from opdocgen.model.graph import NodeSignature
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.release import Release
from opdocgen.model.schema import ANY_TYPE, Schema, main_types
from opdocgen.notes.reading import built_in_facts
from opdocgen.sources.models import to_model
from opdocgen.walker.nodes import model_record
from tools.history.probing import Result, Results, has_body, opsets_of
from tools.history.writing import Wheel


@cache
def _form(model: bytes) -> NodeSignature:
    """Reads a probe as `compat` reads any model."""
    record = model_record(onnx.ModelProto.FromString(model), "a probe", limits.SUBGRAPH_NESTING)
    return to_model(Path(), record).forms[-1]


def _predictions(
    judge: NodeChecker, schema: Schema, type_: str, result: Result, has_kernel: bool
) -> set[ExecutionMode | None]:
    """Gives what the rules say of the models that decided a result."""
    if has_kernel:
        return {ExecutionMode.KERNEL}
    if not built_in_facts(schema.key).needs_kernel:
        return {ExecutionMode.NOTHING}
    if not (
        type_ == HALF
        or result.way in (ExecutionMode.FUNCTION, ExecutionMode.CAST)
        or has_body(*schema.key, schema.version)
    ):
        return {None}
    outcomes = [judge.running(_form(model), schema) for model in result.models]
    return {None if each.fallbacks else each.way for each in outcomes} or {None}


def _corrections(
    type_: str, wrong: dict[tuple[ExecutionMode | None, ExecutionMode | None], list[int]]
) -> list[Correction]:
    return [Correction(type_, *ways, run[0], run[-1]) for ways, opsets in wrong.items() for run in runs(opsets)]


def _judge(release: Release, cpu: Release) -> NodeChecker:
    if release is cpu:
        return NodeChecker(ReleaseSet([cpu]), None, by_rules_alone=True)
    return NodeChecker(ReleaseSet([release, cpu]), release.providers[0], by_rules_alone=True)


def probed_wheel(release: Release, cpu: Release, results: Results) -> Wheel:
    """Where no valid node was found, a kernel counts, and whether a body or casts work cannot be told."""
    [kernel_set], judge = kernel_sets([release]), _judge(release, cpu)
    wheel = Wheel(release)
    for key, by_type in results.items():
        schema = release.versions_by_operator[key[:2]][key[2]]
        with_kernel = {reach.type for reach in kernel_reaches(kernel_set, schema)}
        for type_, by_opset in by_type.items():
            ways: dict[int, ExecutionMode | None] = {}
            wrong: dict[tuple[ExecutionMode | None, ExecutionMode | None], list[int]] = {}
            first, partial_at = by_opset[schema.version], []
            for opset in opsets_of(schema, kernel_set):
                result = by_opset.get(opset, first)
                predicted = _predictions(judge, schema, type_, result, type_ in with_kernel)
                ways[opset] = result.way
                if result.partial:
                    partial_at.append(opset)
                if result.way is ExecutionMode.UNKNOWN:
                    may_run = any(predicted) or has_body(*key)
                    ways[opset] = (
                        ExecutionMode.KERNEL if type_ in with_kernel else (ExecutionMode.UNKNOWN if may_run else None)
                    )
                    continue
                for way in predicted:
                    if way is ExecutionMode.UNKNOWN or (way is None) != (result.way is None):
                        wrong.setdefault((way, result.way), []).append(opset)
            wheel.reaches.setdefault(key, []).extend(reaches_of(type_, ways, partial_at))
            wheel.corrections.setdefault(key, []).extend(_corrections(type_, wrong))
    return wheel


def _way_without_kernel(
    judge: NodeChecker, cpu: Wheel, schema: Schema, type_: str, opset: int, result: Result
) -> ExecutionMode | None:
    """A node that the CPU has no kernel for either is expanded, and stays on the provider if its whole body does."""
    if not built_in_facts(schema.key).needs_kernel:
        return result.way
    if result.way is ExecutionMode.KERNEL or not has_body(*schema.key, schema.version):
        return None
    outcomes = [judge.running(_form(model), schema) for model in result.models]
    ways = {each.way for each in outcomes if not each.fallbacks}
    corrections = cpu.corrections[schema.domain, schema.name, schema.version]
    is_doubtful = any(each.type == type_ and each.first_opset <= opset <= each.last_opset for each in corrections)
    if ExecutionMode.FUNCTION in ways and not is_doubtful:
        return ExecutionMode.FUNCTION
    return ExecutionMode.UNKNOWN if ways & {ExecutionMode.FUNCTION, ExecutionMode.UNKNOWN} else None


def predicted_wheel(release: Release, cpu: Wheel, results: Results) -> Wheel:
    """Applies the rules of `compat` to the probes of the CPU, for a provider that cannot be run here."""
    [kernel_set], judge = kernel_sets([release]), _judge(release, cpu.release)
    wheel = Wheel(release)
    for schema in release.schemas:
        key = schema.domain, schema.name, schema.version
        with_kernel = set() if schema.deprecated else {reach.type for reach in kernel_reaches(kernel_set, schema)}
        for type_ in main_types(schema):
            by_opset = results.get(key, {}).get(type_, {})
            ways: dict[int, ExecutionMode | None] = {}
            for opset in opsets_of(schema, kernel_set):
                if type_ in with_kernel:
                    ways[opset] = ExecutionMode.KERNEL
                elif by_opset and not schema.deprecated:
                    result = by_opset.get(opset, by_opset[schema.version])
                    ways[opset] = _way_without_kernel(judge, cpu, schema, type_, opset, result)
            partial_at = [
                each for each in by_opset if by_opset[each].partial and ways.get(each) is ExecutionMode.FUNCTION
            ]
            wheel.reaches.setdefault(key, []).extend(reaches_of(type_, ways, partial_at))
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
        has_kernel, ways = bool(kernel_set.coverage(schema)), {}
        for opset in () if schema.deprecated else opsets_of(schema, kernel_set):
            on_cpu = {reach.way for reach in cpu.reaches.get(key, ()) if reach.includes(opset)}
            ways[opset] = _way_with_no_types(schema, has_kernel, on_cpu)
        wheel.reaches[key] = reaches_of(ANY_TYPE, ways)
    return wheel
