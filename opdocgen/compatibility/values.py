"""What the values of a node's attributes, and the conditions of its provider, do to a node that has a way to run."""

from collections.abc import Iterator

from msgspec.structs import replace

from opdocgen.base import one_of
from opdocgen.compatibility import FAILS
from opdocgen.compatibility.nodes import Diagnostic, NodeChecker, Outcome, data_types, place_of
from opdocgen.history import ExecutionMode, ValueStatus, published
from opdocgen.history.published import values_in
from opdocgen.history.support import conditions_of
from opdocgen.model import PACKAGES, Schema, literal
from opdocgen.model.conditions import Condition, Effect, Trait, condition_words
from opdocgen.model.graph import NodeSignature
from opdocgen.model.providers import CPU, CPU_PACKAGE, short_provider
from opdocgen.notes import built_in_facts

_KINDS = {Effect.REFUSED: "condition", Effect.FAILS: FAILS}


def choices(signature: NodeSignature) -> tuple[tuple[str, int | str], ...]:
    """Gives each value that a node has in an attribute which takes one of a few."""
    found: list[tuple[str, int | str]] = []
    for name in built_in_facts(signature.key).candidates:
        given = signature.attributes[name].value if name in signature.attributes else None
        listed = given if isinstance(given, tuple) else (given,)
        found += [(name, value) for value in dict.fromkeys(listed) if isinstance(value, int | str)]
    return tuple(found)


def _unprobed_place(checker: NodeChecker, outcome: Outcome, probed_in: str) -> str:
    """Names where the node runs, if that is not where the values were probed."""
    if checker.provider and outcome.stays:
        return short_provider(checker.provider)
    return "" if checker.release_set.version == probed_in else checker.release_set.name


def _of_choices(
    checker: NodeChecker, signature: NodeSignature, schema: Schema, outcome: Outcome
) -> Iterator[Diagnostic]:
    wheel = published.last_wheel(CPU_PACKAGE, checker.release.version)
    findings = values_in(schema, wheel.version) if wheel else {}
    defaults = {each.name: each.default for each in schema.attributes}
    cpu = "the CPU" if wheel is None or wheel.version == checker.release_set.version else f"the CPU of {wheel.version}"
    for name, value in choices(signature):
        by_value = findings.get(name, {})
        status = by_value.get(value, ValueStatus.RUNS if value == defaults.get(name) else None)
        if (
            name not in defaults
            or status is ValueStatus.RUNS
            or (status, value) == (ValueStatus.IGNORED, defaults[name])
        ):
            continue
        setting, candidates = f"{name} = {literal(value)}", built_in_facts(signature.key).candidates[name]
        running = [literal(each) for each in candidates if by_value.get(each) is ValueStatus.RUNS]
        hint = f"{cpu} runs {one_of(running)}" if running else ""
        if wheel is None or status is None:
            if by_value.get(None) is ValueStatus.REFUSED:
                hint = ", and ".join(filter(None, [hint, "refuses a made-up value"]))
            yield Diagnostic("unknown-value", name, f"has {setting}, which was never probed", hint)
        elif status is ValueStatus.IGNORED:
            yield Diagnostic("unknown-value", name, f"has {setting}, which runs only where it is ignored", hint)
        elif place := _unprobed_place(checker, outcome, wheel.version):
            cause = f"has {setting}, which was never probed on {place}"
            yield Diagnostic("unknown-value", name, cause, f"{cpu} does not run it")
        elif status is ValueStatus.FAILS:
            yield Diagnostic(FAILS, name, f"fails when run with {setting}", hint)
        else:
            yield Diagnostic("attribute-value", name, f"is refused with {setting}", hint)


def _conditions(checker: NodeChecker, provider: str, signature: NodeSignature, schema: Schema) -> list[Condition]:
    kernel_set = checker.release_set.kernel_sets[provider][0]
    opset = signature.opset or schema.version
    return conditions_of(kernel_set, schema, opset, data_types(signature, schema)) if kernel_set.known_provider else []


def _diagnostic(kind: str, provider: str, condition: Condition) -> Diagnostic:
    return Diagnostic(kind, condition.subject, f"on {place_of(provider)} {condition_words([condition])}")


def _with_conditions(checker: NodeChecker, signature: NodeSignature, schema: Schema, outcome: Outcome) -> Outcome:
    """Applies those of the provider, and then those of the CPU if the node ends up there."""
    provider = checker.provider if checker.provider and outcome.stays else CPU
    for condition in _conditions(checker, provider, signature, schema):
        holds = condition.holds_for(signature, schema)
        if holds is None:
            outcome = replace(outcome, partial=(*outcome.partial, _diagnostic("partial-kernel", provider, condition)))
        elif holds and condition.effect is Effect.FALLS_BACK:
            outcome = checker.left_to_cpu(signature, schema, _diagnostic("fallback", provider, condition))
            return outcome if outcome.problems else _with_conditions(checker, signature, schema, outcome)
        elif holds and not outcome.problems:
            outcome = replace(outcome, problems=(_diagnostic(_KINDS[condition.effect], provider, condition),))
    return outcome


def _with_options(checker: NodeChecker, signature: NodeSignature, schema: Schema, outcome: Outcome) -> Outcome:
    """Names the provider's option with which a node that falls back would stay."""
    conditions = _conditions(checker, checker.provider, signature, schema) if checker.provider else []
    for condition in (each for each in conditions if each.trait is Trait.OPTION):
        hint = f"it stays with the provider option {condition.subject}"
        outcome = replace(outcome, fallbacks=tuple(replace(each, hint=hint) for each in outcome.fallbacks))
    return outcome


def outcome_with_values(checker: NodeChecker, signature: NodeSignature) -> Outcome:
    outcome, schema = checker.outcome(signature), checker.schema_of(signature)
    has_a_way = not outcome.problems and outcome.mode not in (None, ExecutionMode.NOTHING)
    if not (has_a_way and schema and schema.source in PACKAGES and CPU in checker.release_set.kernel_sets):
        return outcome
    if outcome.fallbacks:
        outcome = _with_options(checker, signature, schema, outcome)
    outcome = _with_conditions(checker, signature, schema, outcome)
    diagnostics = list(_of_choices(checker, signature, schema, outcome)) if choices(signature) else []
    refusals = tuple(each for each in diagnostics if each.kind != "unknown-value")
    unprobed = tuple(each for each in diagnostics if each not in refusals)
    return replace(outcome, problems=refusals or outcome.problems, unchecked=(*outcome.unchecked, *unprobed))
