"""Which values of an attribute the CPU of each release loads, as real sessions showed."""

from collections.abc import Iterator

from msgspec.structs import replace

from opdocgen.analysis.runtimes.judging import NodeChecker, Outcome
from opdocgen.analysis.runtimes.signatures import Diagnostic
from opdocgen.base.words import one_of
from opdocgen.history import ExecutionMode, published
from opdocgen.history.published import values_in
from opdocgen.model.graph import NodeSignature
from opdocgen.model.providers import CPU_PACKAGE, short_provider
from opdocgen.model.schema import PACKAGES, Schema, literal
from opdocgen.notes.reading import built_in_facts


def choices(form: NodeSignature) -> tuple[tuple[str, int | str], ...]:
    """Gives each value that a node has in an attribute which takes one of a few."""
    found = []
    for name in built_in_facts(form.key).candidates:
        given = form.attributes[name].value if name in form.attributes else None
        listed = given if isinstance(given, tuple) else (given,)
        found += [(name, value) for value in dict.fromkeys(listed) if isinstance(value, int | str)]
    return tuple(found)


def _unprobed_place(judge: NodeChecker, outcome: Outcome, probed_in: str) -> str:
    """Names where the node runs, if that is not where the values were probed."""
    if judge.provider and outcome.stays:
        return short_provider(judge.provider)
    return "" if judge.point.version == probed_in else judge.point.name


def _of_choices(judge: NodeChecker, form: NodeSignature, schema: Schema, outcome: Outcome) -> Iterator[Diagnostic]:
    wheel = published.last_wheel(CPU_PACKAGE, judge.release.version)
    findings = values_in(schema, wheel.version) if wheel else {}
    defaults = {each.name: each.default for each in schema.attributes}
    cpu = "the CPU" if wheel is None or wheel.version == judge.point.version else f"the CPU of {wheel.version}"
    for name, value in choices(form):
        by_value = findings.get(name, {})
        if name not in defaults or by_value.get(value, value == defaults[name]):
            continue
        setting = f"{name} = {literal(value)}"
        loading = [literal(each) for each in built_in_facts(form.key).candidates[name] if by_value.get(each)]
        hint = f"{cpu} loads {one_of(loading)}" if loading else ""
        if wheel is None or value not in by_value:
            if by_value.get(None) is False:
                hint = ", and ".join(filter(None, [hint, "refuses a made-up value"]))
            yield Diagnostic("unknown-value", name, f"has {setting}, which was never probed", hint)
        elif place := _unprobed_place(judge, outcome, wheel.version):
            cause = f"has {setting}, which was never probed on {place}"
            yield Diagnostic("unknown-value", name, cause, f"{cpu} refuses it")
        else:
            yield Diagnostic("attribute-value", name, f"is refused with {setting}", hint)


def outcome_with_values(judge: NodeChecker, form: NodeSignature) -> Outcome:
    """Adds what the values of its attributes do to a node that would otherwise run."""
    outcome = judge.outcome(form)
    if outcome.problems or outcome.way in (None, ExecutionMode.NOTHING) or not choices(form):
        return outcome
    schema = judge.schema_of(form)
    if schema is None or schema.source not in PACKAGES:
        return outcome
    obstacles = list(_of_choices(judge, form, schema, outcome))
    refusals = tuple(each for each in obstacles if each.kind == "attribute-value")
    unprobed = tuple(each for each in obstacles if each not in refusals)
    return replace(outcome, problems=refusals, unchecked=(*outcome.unchecked, *unprobed))
