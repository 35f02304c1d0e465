"""Names that are safe as a file on every system, and as an anchor in every markup."""

from opdocgen.model.catalog import Operator


def lower_name(operator: Operator) -> str:
    """Gives the second anchor that onnx's own pages have for an operator. The domain keeps its case."""
    return operator.short_name.removesuffix(operator.name) + operator.name.lower()
