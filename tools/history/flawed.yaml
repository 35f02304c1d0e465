# Models that each have one flaw, by the key that `compat` gives it. They are in ONNX's text syntax, at IR version 8 and
# opset 17 unless they have a header. `g` stands for `g (float[2] x) => (float[2] y)`. FOLDER is the model's folder.
# That folder and the one above it each have a w.bin of 8 bytes.
empty:
  - g () => () {}
written-twice:
  - g { y = Relu(x) y = Neg(x) }
  - g { a = Relu(x) a = Neg(x) y = Abs(x) }
  - g { a, a = Split(x) y = Abs(x) }
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Relu(a) b = Neg(a) }'
overwrites:
  - g (float[2] x, float[2] z) => (float[2] y) { x = Relu(z) y = Neg(x) }
  - g <float[2] w = {1, 2}> { w = Relu(x) y = Neg(w) }
  - "g (bool c, float[2] x, float[2] z) => (float[2] y) { y = If<
    then_branch = t () => (float[2] a) { z = Relu(x) a = Neg(z) }, else_branch = e () => (float[2] b) { b = Neg(x) }>(c) }"
  - "g (bool c, float[2] x) => (float[2] y) { k = Relu(x) y = If<
    then_branch = t () => (float[2] a) { k = Neg(x) a = Neg(k) }, else_branch = e () => (float[2] b) { b = Neg(k) }>(c) }"
returns-outer:
  - "g (bool c, float[2] x) => (float[2] y) { y = If<
    then_branch = t () => (float[2] x) {}, else_branch = e () => (float[2] b) { b = Neg(x) }>(c) }"
  - "g (bool c, float[2] x) => (float[2] y) { k = Relu(x) y = If<
    then_branch = t () => (float[2] k) {}, else_branch = e () => (float[2] b) { b = Neg(x) }>(c) }"
cycle:
  - g { a = Add(x, y) y = Neg(a) }
  - g { y = Add(x, y) }
  - g { y = Neg(x) a = Neg(b) b = Neg(a) }
unwritten-output:
  - g { a = Relu(x) }
  - g (float[2] x) => (float[2] y, float[2] z) { y = Relu(x) }
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { c = Relu(a) }'
node-name-twice:
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { [n] c = Relu(a) [n] b = Neg(c) }'
  - g { [n] a = Relu(x) [n] y = Neg(a) }
input-twice:
  - g (float[2] x, float[2] x) => (float[2] y) { y = Relu(x) }
attribute-twice:
  - g { y = Elu<alpha = 1.0, alpha = 2.0>(x) }
untyped-input:
  - g (x) => (float[2] y) { y = Relu(x) }
initializer-type:
  - g (float[2] x, float[2] w) => (float[2] y) <int64[2] w = {1, 2}> { y = Add(x, w) }
initializer-shape:
  - g (float[2] x, float[2] w) => (float[2] y) <float[3] w = {1, 2, 3}> { y = Add(x, w) }
  - g (float[2] x, float[2] w) => (float[2] y) <float[1, 2] w = {1, 2}> { y = Add(x, w) }
initializer-size:
  - g <float[2] w = {1}> { y = Add(x, w) }
  - g <float[2] w = {1, 2, 3}> { y = Add(x, w) }
  - g { w = Constant<value = float[2] {1}>() y = Add(x, w) }
external-missing:
  - 'g <float[2] w = ["location": "no such file"]> { y = Add(x, w) }'
  - 'g <float[2] w = ["location": "w.bin", "offset": "4"]> { y = Add(x, w) }'
  - 'g <float[2] w = ["location": "w.bin", "offset": "4", "length": "8"]> { y = Add(x, w) }'
external-length:
  - 'g <float[2] w = ["location": "w.bin", "length": "4"]> { y = Add(x, w) }'
  - 'g <float[1] w = ["location": "w.bin", "length": "8"]> { y = Add(x, w) }'
external-shape:
  - 'g <int64[1] s = ["location": "w.bin"]> { y = Reshape(x, s) }'
  - 'g (float[2] x) => (y) <int64[1] a = ["location": "w.bin"]> { y = Unsqueeze(x, a) }'
  - 'g (float[2] x) => (y) <int64[1] a = ["location": "w.bin"]> { y = ReduceSum(x, a) }'
  - 'g (float[2] x) => (y) <int64[1] a = ["location": "w.bin"]> { y = Slice(x, a, a) }'
external-absolute:
  - 'g <float[2] w = ["location": "FOLDER/w.bin"]> { y = Add(x, w) }'
external-outside:
  - 'g <float[2] w = ["location": "../w.bin"]> { y = Add(x, w) }'
function-twice:
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Relu(a) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Neg(a) }'
function-not-imported:
  - 'g { y = own.F(x) } <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Relu(a) }'
function-arguments:
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x, x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Relu(a) }'
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y, z = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Relu(a) }'
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b, c) { b = Relu(a) c = Neg(a) }'
function-lacks-import:
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own"> F (a) => (b) { b = Relu(a) }'
function-order:
  - '<ir_version: 8, opset_import: ["": 17, "own": 1]> g { y = own.F(x) }
    <domain: "own", opset_import: ["": 17]> F (a) => (b) { b = Neg(c) c = Relu(a) }'
opset-below-one:
  - '<ir_version: 8, opset_import: ["": 0]> g { y = Relu(x) }'
  - '<ir_version: 8, opset_import: ["": -1]> g { y = Relu(x) }'
# These domains end at opset 1 even in a release that has no schema of them, and so names no limit for them.
opset ai.onnx.training: ['<ir_version: 8, opset_import: ["": 17, "ai.onnx.training": 2]> g { y = Relu(x) }']
opset ai.onnx.preview: ['<ir_version: 8, opset_import: ["": 17, "ai.onnx.preview": 2]> g { y = Relu(x) }']
opset ai.onnx.preview.training: ['<ir_version: 8, opset_import: ["": 17, "ai.onnx.preview.training": 2]> g { y = Relu(x) }']
opset com.microsoft.experimental: ['<ir_version: 8, opset_import: ["": 17, "com.microsoft.experimental": 2]> g { y = Relu(x) }']
opset org.pytorch.aten: ['<ir_version: 8, opset_import: ["": 17, "org.pytorch.aten": 2]> g { y = Relu(x) }']
# Errors of inference that no change to one of onnx's test nodes brings about. The key of each is onnx's message.
inference:
  - g { y = Constant() }
  - g (float[3, 8, 8] x, float[2, 3, 3, 3] w) => (y) { y = Conv(x, w) }
  - g () => (y) <int64 a = {0}, int64[2] b = {4, 5}> { y = Range(a, b, a) }
  - '<ir_version: 8, opset_import: ["": 18]> g { y, z = Split(x) }'
  - g { y = Einsum<equation = "i->k">(x) }
  - "g (bool c, float[2] x, int64[2] z) => (y) { y = If<
    then_branch = t () => (a) { a = Neg(x) }, else_branch = e () => (b) { b = Neg(z) }>(c) }"
  - "g (bool c, float[2] x) => (y) { y = If<
    then_branch = t () => (a, d) { a = Neg(x) d = Neg(x) }, else_branch = e () => (b) { b = Neg(x) }>(c) }"
  - "g (bool c, float[2] x) => (y, z) { y, z = If<
    then_branch = t () => (a) { a = Neg(x) }, else_branch = e () => (b) { b = Neg(x) }>(c) }"
  - "g (bool c, float[2] x) => (y) { y = If<
    then_branch = t (float[2] i) => (a) { a = Neg(i) }, else_branch = e () => (b) { b = Neg(x) }>(c) }"
  - "g (int64 n, bool c, float[2] x) => (y) { y = Loop<body = b (int64 i, bool k) => (l) { l = Identity(k) }>(n, c, x) }"
  - '<ir_version: 8, opset_import: ["": 18]> g (float[4] x, int64[2] s) => (y, z) { y, z = Split<num_outputs = 2>(x, s) }'
  - g (float[2] x, float[2] a, int64[1] b) => (y) <float[1] s = {2}, int64[1] t = {4}> { y = Resize(x, a, s, t) }
  - g (float[2, 3] x) => (y) <int64[2] s = {-1, -1}> { y = Reshape(x, s) }
  - g (float[2, 3] x) => (y) <int64[2] s = {-1, 4}> { y = Reshape(x, s) }
  - g (float[2, 3] x) => (y) { y = Transpose<perm = [0, 0]>(x) }
  - g (float[2] x) => (y) <int64[2] a = {0, 0}> { y = Unsqueeze(x, a) }
