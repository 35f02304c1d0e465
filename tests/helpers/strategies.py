"""Random texts and schemas for the property tests."""

from hypothesis import strategies as st

from opdocgen.model import (
    Attribute,
    AttributeType,
    Parameter,
    ParameterOption,
    Schema,
    SupportLevel,
    TypeConstraint,
    Verbatim,
)
from opdocgen.model.merging import merge
from opdocgen.sources.snapshots import Snapshot, normalise, unpack

_PIECES = [
    *"*_`$|<>[](){}#&\\-+:;.,!~=@%'\"\n\n\n    \t",
    *["**", "```", "\n\n", "\n    ", "\n- ", "\n1. ", "\n> ", "\n# ", "<br>", "<i>", "</i>", "<script>", " = ", "$$"],
    *["\n| ", "\n|-|-|\n", "](", "::", ".. ", "&lt;", "\x0b", "\u2028", "\r", "é", "_ ", " *", "* ", "http://"],
    *["[^", "]", "\n> | ", "\n> |-|-|\n> | "],
]


@st.composite
def texts(draw):
    """Markup of all kinds, with the words W1w, W2w, ... strewn in."""
    pieces = draw(st.lists(st.one_of(st.sampled_from(_PIECES), st.none(), st.just(" ")), max_size=40))
    return "".join(f"W{i}w" if piece is None else piece for i, piece in enumerate(pieces))


_TYPES = st.sampled_from(["tensor(float)", "tensor(int8)", "seq(tensor(bool))", "map(int64, float)"])
_VALUES = {
    "int": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32),
    "string": st.one_of(st.text(max_size=5), st.builds(Verbatim, st.just("b'\\xff'"))),
    "tensor": st.builds(Verbatim, st.text(max_size=5)),
}


@st.composite
def _attributes(draw, names, prose):
    item, is_list = draw(st.sampled_from(sorted(_VALUES))), draw(st.booleans())
    values = st.lists(_VALUES[item], max_size=2).map(tuple) if is_list else _VALUES[item]
    type_ = AttributeType(item + "s" * is_list)
    return Attribute(draw(names), type_, draw(st.booleans()), draw(st.none() | values), draw(prose))


def schemas(names=None, prose=None, operator_names=None):
    names = st.sampled_from("abcd") if names is None else names
    prose = st.sampled_from(["", "one", "two words"]) if prose is None else prose
    parameters = st.builds(
        Parameter,
        names,
        st.sampled_from(["T", "U", "", "tensor(float)"]),
        st.sampled_from(ParameterOption),
        st.booleans(),
        st.integers(0, 2),
        st.sampled_from([None, True, False]),
        prose,
    )

    def members(member):
        return st.lists(member, max_size=3, unique_by=lambda each: each.name.strip()).map(tuple)

    constraints = st.builds(TypeConstraint, st.sampled_from("TU"), st.lists(_TYPES, min_size=1).map(tuple), prose)
    return st.builds(
        Schema,
        name=st.sampled_from(["Foo", "Bar"]) if operator_names is None else operator_names,
        domain=st.just("test"),
        version=st.integers(1, 3),
        support_level=st.sampled_from(SupportLevel),
        deprecated=st.booleans(),
        doc=prose,
        attributes=members(_attributes(names, prose)),
        inputs=members(parameters),
        outputs=members(parameters),
        type_constraints=members(constraints),
    )


def catalogs(schema=None):
    lists = st.lists(
        schemas() if schema is None else schema, min_size=1, max_size=3, unique_by=lambda s: (s.name.strip(), s.version)
    )
    return lists.map(lambda found: merge(unpack(normalise(Snapshot(tuple(found)), "made-up"))))
