"""Whether one change touches one form of node."""

from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.changes import Change, Kind, Level
from opdocgen.changes.schemas import compare, pairs
from opdocgen.compatibility.nodes import takes
from opdocgen.model.graph import NodeSignature, ValueTypes, variable_types
from opdocgen.model.schema import Parameter, ParameterOption, Schema
from opdocgen.notes import MeaningChange
from opdocgen.notes.reading import built_in_facts

# By what a node must do with the change's subject. A kind that is in neither touches all nodes unless it is compatible.
_IF_GIVEN = {
    *(Kind.ATTRIBUTE_REMOVED, Kind.REQUIRED_ATTRIBUTE_REMOVED, Kind.ATTRIBUTE_RETYPED),
    *(Kind.INPUT_REMOVED, Kind.REQUIRED_INPUT_REMOVED, Kind.INPUT_MOVED),
    *(Kind.OUTPUT_REMOVED, Kind.REQUIRED_OUTPUT_REMOVED, Kind.OUTPUT_MOVED),
}
_IF_LEFT_OUT = {
    *(Kind.ATTRIBUTE_MADE_REQUIRED, Kind.DEFAULT_ADDED, Kind.DEFAULT_REMOVED, Kind.DEFAULT_CHANGED),
    *(Kind.INPUT_MADE_REQUIRED, Kind.OUTPUT_MADE_REQUIRED),
}
_LIKELY_RANKS = range(9)
# No signature tells what these do to a node.
_UNGRADED_KINDS = {
    *(Kind.TEXT_CHANGED, Kind.BODY_CHANGED, Kind.BODY_REMOVED),
    *(Kind.NO_VISIBLE_CHANGE, Kind.DETERMINISM_CHANGED, Kind.ATTRIBUTE_ADDED),
}


def _values_at(parameters: tuple[Parameter, ...], position: int, types: ValueTypes) -> list[str]:
    """Gives the types of the values that a node has for one parameter, which are several for a variadic one."""
    end = None if parameters[position].option is ParameterOption.VARIADIC else position + 1
    return [type_ for type_ in types[position:end] if type_ is not None]


class NodeStep(Struct, frozen=True):
    """A node that is valid under `old`, on its way to `new`."""

    form: NodeSignature
    old: Schema
    new: Schema
    passed: tuple[Schema, ...] = ()
    """Between opsets, these two versions and all that lie between them, oldest first."""

    def _old_position(self, side: str, name: str | None) -> int | None:
        """Finds a parameter by its new name or, if the new version lacks it, by its old one."""
        for pair in pairs(self.old, self.new):
            if pair.side == side and pair.new.name == name:
                return pair.old_position
        names = [each.name for each in (self.old.inputs if side == "input" else self.old.outputs)]
        return names.index(name) if name in names else None

    def _values(self, name: str | None, role: str = "") -> list[str]:
        """Gives the type of each value that the node has for a parameter. With no role, it may be on either side."""
        sides = (("input", self.old.inputs, self.form.inputs), ("output", self.old.outputs, self.form.outputs))
        for side, parameters, types in sides:
            if role in ("", side) and (position := self._old_position(side, name)) is not None:
                return _values_at(parameters, position, types)
        return []

    def _gives(self, name: str | None, role: str = "") -> bool:
        """Tells whether the node sets this attribute, or has a value for this parameter."""
        if role in ("", "attribute") and name in self.form.attributes:
            return True
        return bool(self._values(name, role))

    def _is_last_axis(self, name: str, schema: Schema) -> bool:
        default = next((each.default for each in schema.attributes if each.name == name), None)
        axis = self.form.attributes[name].value if name in self.form.attributes else default
        return axis == -1 or (self.form.rank is not None and axis == self.form.rank - 1)

    def _meets(self, known: MeaningChange) -> bool:
        """Tells whether the node meets all the conditions of a change of meaning."""
        if known.lacks and self._gives(known.lacks):
            return False
        if known.gives and not self._gives(known.gives):
            return False
        if known.unless_rank is not None and known.unless_rank == self.form.rank:
            return False
        if known.unless_last_axis and all(self._is_last_axis(known.unless_last_axis, s) for s in (self.old, self.new)):
            return False
        given = {name: attribute.value for name, attribute in self.form.attributes.items()}
        if any(given.get(name) in values for name, values in known.unless_values.items()):
            return False
        return all(given.get(name) in values for name, values in known.values.items())

    def _feels_the_default(self, change: Change) -> bool:
        """Some defaults change along with a meaning, and then matter only to the nodes which that does."""
        if change.kind != Kind.DEFAULT_CHANGED or self.new.defined_by != "onnx":
            return True
        known_changes = built_in_facts(self.new.key).changes
        explanations = [known for known in known_changes if known.explains_default_of == change.subject]
        return not explanations or any(map(self._meets, explanations))

    def _needs_attribute(self, name: str | None) -> bool:
        return any(each.required and each.name == name for each in self.new.attributes)

    def _needs_input(self, name: str | None) -> bool:
        return any(each.fewest and each.name.lower() == str(name).lower() for each in self.new.inputs)

    def _known_types(self, names: Iterable[str | None], role: str = "") -> set[str]:
        types: set[str] = set()
        for name in names:
            types.update(self._values(name, role))
        return types - {""}

    def _loses_its_type(self, change: Change) -> bool:
        allowed: set[str] = set()
        for parameter in self.new.inputs if change.role == "input" else self.new.outputs:
            if parameter.name == change.subject:
                allowed.update(self.new.resolve(parameter.type))
        return not self._known_types([change.subject], change.role) <= allowed

    def _has_kernel_among(self, rows: object) -> bool:
        assert isinstance(rows, tuple)
        types = variable_types(self.new, self.form.inputs, self.form.outputs)
        return any(takes({name: listed for name, listed in row.items() if listed}, types) for row in rows)

    def _is_cleared(self) -> bool:
        """Tells whether the texts of every version on the way were read, and so no change of meaning is unknown."""
        if self.new.defined_by != "onnx" or not self.passed:
            return False
        cleared = built_in_facts(self.new.key).cleared
        for before, after in pairwise(self.passed):
            is_ungraded = any(change.kind in _UNGRADED_KINDS for change in compare(before, after))
            if is_ungraded and after.version not in cleared:
                return False
        return True

    def hangs_on_rank(self, change: Change) -> bool:
        """Tells whether the rank of the node's input is not known, and some rank would leave the node untouched."""
        if self.form.rank is not None or change.kind not in (Kind.MEANING_CHANGED, Kind.DEFAULT_CHANGED):
            return False
        ranked = (replace(self, form=replace(self.form, rank=rank)) for rank in _LIKELY_RANKS)
        return not all(step.is_touched_by(change) for step in ranked)

    def is_touched_by(self, change: Change) -> bool:
        """Tells whether the change can make the node invalid, or change what it does or where it runs."""
        subject, role = change.subject, change.role
        if isinstance(change.detail, MeaningChange):
            return self._meets(change.detail)
        if change.kind in _IF_LEFT_OUT:
            return not self._gives(subject, role or "attribute") and self._feels_the_default(change)
        if change.kind in _IF_GIVEN:
            return self._gives(subject, role or "attribute")
        if change.kind in _UNGRADED_KINDS and self._is_cleared():
            return False
        match change.kind:
            case Kind.ATTRIBUTE_TO_INPUT:
                return self._gives(subject, "attribute") or self._needs_input(subject)
            case Kind.INPUT_TO_ATTRIBUTE:
                return self._gives(subject, "input") or self._needs_attribute(subject)
            case Kind.ATTRIBUTE_ADDED:
                # A release adds an attribute for the nodes that set it, and a new version may mean more by it.
                return self.old.version != self.new.version
            case Kind.TEXT_CHANGED:
                # The text of an attribute or input also says what leaving it out means.
                return role != "output" or self._gives(subject, role)
            case Kind.TYPES_LOST:
                return self._loses_its_type(change)
            case Kind.TYPES_TIED:
                assert isinstance(change.new, list)
                return len(self._known_types([subject, *change.new])) > 1
            case Kind.MADE_HOMOGENEOUS:
                return len(self._known_types([subject], role)) > 1
            case Kind.INPUT_NO_LONGER_VARIADIC | Kind.OUTPUT_NO_LONGER_VARIADIC:
                return len(self._values(subject, role)) > 1
            case Kind.ARITY_RAISED:
                assert isinstance(change.new, int)
                return len(self._values(subject, role)) < change.new
            case Kind.KERNEL_LOST | Kind.KERNEL_GAINED:
                return self._has_kernel_among(change.old or change.new)
        return change.level is not Level.COMPATIBLE
