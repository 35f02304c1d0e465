# Made-up operators, so that no release of onnx changes a golden file.
operators:
  - name: Blend
    domain: com.example
    doc: Mixes two tensors.
    attributes:
      - {name: ratio, type: float, default: 0.5, description: The share of `A`.}
      - {name: axes, type: ints, required: true}
    inputs: [{name: A, type: T}, {name: B, type: T}]
    outputs: [{name: Y, type: T}]
    type_constraints: [{name: T, types: [float, int32]}]
  - name: Blend
    domain: com.example
    version: 3
    doc: |
      Mixes two or more tensors. The result is:
          Y = ratio*A + (1-ratio)*B
    attributes:
      - {name: ratio, type: float, default: 1e-12, description: The share of `A`.}
      - {name: mode, default: ""}
    inputs:
      - {name: A, type: T, differentiable: true, description: A Tensor<T>.}
      - {name: B, type: T}
      - {name: axes, type: int64, option: optional, description: All by default.}
    outputs: [{name: Y, type: T}]
    type_constraints: [{name: T, types: [float, double, float16, bfloat16, int8], description: Numbers.}]
    bodies:
      - opset: 3
        text: "Blend (A, B) => (Y) { Y = Add (A, B) }"
        inputs: [A, B]
        outputs: [Y]
        nodes: [{operator: Add, inputs: [A, B], outputs: [Y]}]
  - name: Gather
    domain: com.example
    deprecated: true
    support_level: experimental
    inputs: [{name: parts, type: V, option: variadic, homogeneous: false, min_arity: 0}]
    outputs: [whole]
    type_constraints: [{name: V, types: [seq(float), "map(int64, float)"]}]
kernels:
  - {operator: Blend, domain: com.example, provider: CPUExecutionProvider, first: 1, types: {T: [float]}}
  - {operator: Blend, domain: com.example, provider: CPUExecutionProvider, first: 3, types: {T: [float]}}
  - {operator: Blend, domain: com.example, provider: CPUExecutionProvider, first: 3, types: {T: [double]}}
examples:
  - {operator: Blend, domain: com.example, name: halves, code: "y = blend(a, b)"}
