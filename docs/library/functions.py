from onnxscript import FLOAT, opset18, script, values


@script(values.Opset("com.example", 1))
def Softsign(X: FLOAT, bias: float = 1.0) -> FLOAT:
    """Squashes each value into the range from -1 to 1.

    Args:
        X: A tensor of any shape.
        bias: What is added to the divisor.

    Returns:
        A tensor of the shape of `X`.
    """
    return X / (opset18.Abs(X) + bias)
