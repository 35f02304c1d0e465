"""Turns the probes of one release into what the history stores: what runs, and where the rules were wrong."""

from functools import cache
from pathlib import Path

import onnx

from opdocgen.analysis.runtimes.answers import HALF, kernel_reaches
from opdocgen.analysis.runtimes.judging import Judge
from opdocgen.analysis.runtimes.point import Point
from opdocgen.base import limits
from opdocgen.base.ranges import runs
from opdocgen.catalog.coverage import kernel_sets
from opdocgen.catalog.model import Form
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import Schema
from opdocgen.catalog.support import Correction, Way, main_types, reaches_of
from opdocgen.sources.models.nodes import to_model
from opdocgen.sources.notes.reading import built_in_facts
from opdocgen.sources.walker.nodes import model_record
from tools.history.probing import Result, Results, has_body, opsets_of
from tools.history.writing import Wheel


def depends_on_opset(schema: Schema, type_: str, first: Result) -> bool:
    """A kernel serves its whole version. A body and the casts are made of other operators, which have versions too."""
    if first.way is Way.KERNEL:
        return False
    return type_ == HALF or first.way in (Way.FUNCTION, Way.CAST) or has_body(*schema.key, schema.version)


def later_opsets(schema: Schema, type_: str, first: Result, opsets: range) -> list[int]:
    return list(opsets) if depends_on_opset(schema, type_, first) else []


@cache
def _form(model: bytes) -> Form:
    """Reads a probe as `compat` reads any model."""
    record = model_record(onnx.ModelProto.FromString(model), "a probe", limits.SUBGRAPH_NESTING)
    return to_model(Path(), record).forms[-1]


def _predictions(
    judge: Judge, schema: Schema, type_: str, first: Result, result: Result, kernel: bool
) -> set[Way | None]:
    """Gives what the rules say of the models that decided a result."""
    if kernel:
        return {Way.KERNEL}
    if not depends_on_opset(schema, type_, first):
        return {None if built_in_facts(schema.key).needs_kernel else Way.NOTHING}
    return {judge.running(_form(model), schema).way for model in result.models} or {None}


def _corrections(type_: str, wrong: dict[tuple[Way | None, Way | None], list[int]]) -> list[Correction]:
    return [Correction(type_, *ways, run[0], run[-1]) for ways, opsets in wrong.items() for run in runs(opsets)]


def probed_wheel(release: Release, results: Results) -> Wheel:
    """Where no valid node was found, a kernel counts, and whether a body or casts work cannot be told."""
    [kernel_set], judge = kernel_sets([release]), Judge(Point([release]), None, by_rules_alone=True)
    wheel = Wheel(release)
    for key, by_type in results.items():
        schema = release.versions_by_operator[key[:2]][key[2]]
        with_kernel = {reach.type for reach in kernel_reaches(kernel_set, schema)}
        for type_, by_opset in by_type.items():
            ways: dict[int, Way | None] = {}
            wrong: dict[tuple[Way | None, Way | None], list[int]] = {}
            first = by_opset[schema.version]
            for opset in opsets_of(schema, kernel_set):
                result = by_opset.get(opset, first)
                predicted = _predictions(judge, schema, type_, first, result, type_ in with_kernel)
                ways[opset] = result.way
                if result.way is Way.UNKNOWN:
                    may_run = any(predicted) or has_body(*key)
                    ways[opset] = Way.KERNEL if type_ in with_kernel else (Way.UNKNOWN if may_run else None)
                    continue
                for way in predicted:
                    if way is Way.UNKNOWN or (way is None) != (result.way is None):
                        wrong.setdefault((way, result.way), []).append(opset)
            wheel.reaches.setdefault(key, []).extend(reaches_of(type_, ways))
            wheel.corrections.setdefault(key, []).extend(_corrections(type_, wrong))
    return wheel


def _way_without_kernel(judge: Judge, cpu: Wheel, schema: Schema, type_: str, opset: int, result: Result) -> Way | None:
    """A node that the CPU has no kernel for either is expanded, and stays on the provider if its whole body does."""
    if not built_in_facts(schema.key).needs_kernel:
        return result.way
    if result.way is Way.KERNEL or not has_body(*schema.key, schema.version):
        return None
    outcomes = [judge.running(_form(model), schema) for model in result.models]
    ways = {each.way for each in outcomes if not each.fallbacks}
    corrections = cpu.corrections[schema.domain, schema.name, schema.version]
    is_doubtful = any(each.type == type_ and each.first_opset <= opset <= each.last_opset for each in corrections)
    if Way.FUNCTION in ways and not is_doubtful:
        return Way.FUNCTION
    return Way.UNKNOWN if ways & {Way.FUNCTION, Way.UNKNOWN} else None


def predicted_wheel(release: Release, cpu: Wheel, results: Results) -> Wheel:
    """Applies the rules of `compat` to the probes of the CPU, for a provider that cannot be run here."""
    [kernel_set] = kernel_sets([release])
    judge = Judge(Point([release, cpu.release]), kernel_set.provider, by_rules_alone=True)
    wheel = Wheel(release)
    for schema in release.schemas:
        key = schema.domain, schema.name, schema.version
        with_kernel = set() if schema.deprecated else {reach.type for reach in kernel_reaches(kernel_set, schema)}
        for type_ in main_types(schema):
            by_opset = results.get(key, {}).get(type_, {})
            ways: dict[int, Way | None] = {}
            for opset in opsets_of(schema, kernel_set):
                if type_ in with_kernel:
                    ways[opset] = Way.KERNEL
                elif by_opset and not schema.deprecated:
                    result = by_opset.get(opset, by_opset[schema.version])
                    ways[opset] = _way_without_kernel(judge, cpu, schema, type_, opset, result)
            wheel.reaches.setdefault(key, []).extend(reaches_of(type_, ways))
    return wheel
