kernels:
  - {operator: Conv, provider: Acme, opsets: 11-21, types: {T: [float]}, partial: true, note: 2-D only}
  - {operator: Relu, provider: Acme, opsets: 6+, types: {T: [float16, float]}}
