runtime: Acme
build: Acme SDK 3.1
kernels:
  - {operator: Conv, opsets: 11-21, types: [float], partial: true, note: 2-D only}
  - {operator: Relu, opsets: "6-12, 13+", types: [float16, float]}
  - {operator: NonZero, supported: false, note: Needs dynamic shapes}
