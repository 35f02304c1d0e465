domain: com.example
operators:
  - name: ScaledTanh
    summary: Applies a scaled hyperbolic tangent to each element.
    doc: Computes Y = alpha*tanh(beta*X), element by element.
    category: Activations
    attributes:
      - {name: alpha, default: 1.7159, description: Scales the result.}
      - {name: beta, default: 0.6667, description: Scales the input.}
    inputs:
      - {name: X, type: T, description: A tensor of any shape.}
    outputs:
      - {name: Y, type: T, description: A tensor of the shape of `X`.}
    type_constraints:
      - {name: T, types: [float16, float]}
