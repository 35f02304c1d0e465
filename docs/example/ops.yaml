operators:
  - name: ScaledTanh
    domain: com.example
    doc: Computes Y = alpha*tanh(beta*X), element by element.
    attributes:
      - {name: alpha, default: 1.7159, description: Scales the result.}
      - {name: beta, default: 0.6667, description: Scales the input.}
    inputs:
      - {name: X, type: T, description: A tensor of any shape.}
    outputs:
      - {name: Y, type: T, description: A tensor of the shape of `X`.}
    type_constraints:
      - {name: T, types: [float16, float]}
