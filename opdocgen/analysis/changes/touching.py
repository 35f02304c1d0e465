"""Whether one change touches one form of node."""

from msgspec import Struct

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kinds import Level
from opdocgen.analysis.changes.pairing import pairs
from opdocgen.analysis.compat.kernels import takes
from opdocgen.catalog.model import Form, ValueTypes, variable_types
from opdocgen.catalog.notes import MeaningChange
from opdocgen.catalog.schema import Parameter, ParameterOption, Schema
from opdocgen.sources.notes import built_in_facts

# By what a node must do with the change's subject. A kind that is in neither touches all nodes unless it is compatible.
_IF_GIVEN = {
    *("attribute-removed", "required-attribute-removed", "attribute-retyped", "input-to-attribute"),
    *("input-removed", "required-input-removed", "input-moved"),
    *("output-removed", "required-output-removed", "output-moved"),
}
_IF_LEFT_OUT = {
    *("attribute-made-required", "default-added", "default-removed", "default-changed"),
    *("input-made-required", "output-made-required"),
}
# Up to these opsets, whatever such a change does to a node is among the built-in changes of meaning.
_OF_WORDS = {"text-changed", "body-changed", "body-removed", "no-visible-change", "determinism-changed"}
_SEARCHED_UP_TO = {"ai.onnx": 29, "ai.onnx.ml": 5}


def _values_at(parameters: tuple[Parameter, ...], position: int, types: ValueTypes) -> list[str]:
    end = None if parameters[position].option is ParameterOption.VARIADIC else position + 1
    return [type_ for type_ in types[position:end] if type_ is not None]


class NodeStep(Struct, frozen=True):
    """A node that is valid under `old`, on its way to `new`."""

    form: Form
    old: Schema
    new: Schema

    def _values(self, name: str | None, role: str = "") -> list[str]:
        """Gives the type of each value that the node has for a parameter, by its new name or else by its old one."""
        renamed = {(pair.side, pair.new.name): pair.old_position for pair in pairs(self.old, self.new)}
        sides = {"input": (self.old.inputs, self.form.inputs), "output": (self.old.outputs, self.form.outputs)}
        for side, (parameters, types) in sides.items():
            own = {(side, parameter.name): position for position, parameter in enumerate(parameters)}
            position = (own | renamed).get((side, name or ""))
            if position is not None and role in ("", side):
                return _values_at(parameters, position, types)
        return []

    def _gives(self, name: str | None, role: str = "") -> bool:
        return (role in ("", "attribute") and name in self.form.attributes) or bool(self._values(name, role))

    def _is_last_axis(self, name: str, schema: Schema) -> bool:
        default = next((each.default for each in schema.attributes if each.name == name), None)
        axis = self.form.attributes[name].value if name in self.form.attributes else default
        return axis == -1 or (self.form.rank is not None and axis == self.form.rank - 1)

    def _meets(self, known: MeaningChange) -> bool:
        if known.lacks and self._gives(known.lacks):
            return False
        if known.unless_rank is not None and known.unless_rank == self.form.rank:
            return False
        if known.unless_last_axis and all(self._is_last_axis(known.unless_last_axis, s) for s in (self.old, self.new)):
            return False
        given = {name: attribute.value for name, attribute in self.form.attributes.items()}
        return all(given.get(name) in values for name, values in known.values.items())

    def _explanations(self, change: Change) -> list[MeaningChange]:
        if change.kind != "default-changed" or self.new.defined_by != "onnx":
            return []
        return [known for known in built_in_facts(self.new.key).changes if known.explains_default_of == change.subject]

    def _loses_its_type(self, change: Change) -> bool:
        parameters = self.new.inputs if change.role == "input" else self.new.outputs
        allowed = [type_ for each in parameters if each.name == change.subject for type_ in self.new.resolve(each.type)]
        return any(type_ and type_ not in allowed for type_ in self._values(change.subject, change.role))

    def _has_kernel_among(self, rows: object) -> bool:
        assert isinstance(rows, tuple)
        types = variable_types(self.new, self.form.inputs, self.form.outputs)
        return any(takes({name: listed for name, listed in row.items() if listed}, types) for row in rows)

    def _is_searched(self) -> bool:
        last = _SEARCHED_UP_TO.get(self.new.domain, 0)
        return self.new.defined_by == "onnx" and max(self.old.version, self.new.version) <= last

    def is_touched_by(self, change: Change) -> bool:
        subject, role = change.subject, change.role
        if isinstance(change.detail, MeaningChange):
            return self._meets(change.detail)
        if change.kind in _IF_LEFT_OUT:
            explanations = self._explanations(change)
            is_left_out = not self._gives(subject, role or "attribute")
            return is_left_out and (not explanations or any(map(self._meets, explanations)))
        if change.kind in _IF_GIVEN:
            is_now_required = any(each.required for each in self.new.attributes if each.name == subject)
            return self._gives(subject, role or "attribute") or (
                change.kind == "input-to-attribute" and is_now_required
            )
        if change.kind in _OF_WORDS and self._is_searched():
            return False
        match change.kind:
            case "attribute-to-input":
                is_now_required = any(
                    each.fewest for each in self.new.inputs if each.name.lower() == str(subject).lower()
                )
                return subject in self.form.attributes or is_now_required
            case "attribute-added":
                return False  # where its default changes a result, that is a change of meaning or of the text
            case "text-changed":
                return subject is None or self._gives(subject, role)
            case "types-lost":
                return self._loses_its_type(change)
            case "types-tied":
                assert isinstance(change.new, list)
                return len({type_ for name in (subject, *change.new) for type_ in self._values(name) if type_}) > 1
            case "made-homogeneous":
                return len(set(self._values(subject, role)) - {""}) > 1
            case "input-no-longer-variadic" | "output-no-longer-variadic":
                return len(self._values(subject, role)) > 1
            case "arity-raised":
                assert isinstance(change.new, int)
                return len(self._values(subject, role)) < change.new
            case "kernel-lost" | "kernel-gained":
                return self._has_kernel_among(change.old or change.new)
        return change.level is not Level.COMPATIBLE
