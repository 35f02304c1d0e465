# For each of the `demands` in the built-in notes: the attributes of a node that meets it, and of one that does not.
# A release counts only if it loads the first. `opset` is that of a domain other than ai.onnx, and 1 by default.
Conv:
  inputs: ["float[1,1,4,4]", "float[1,1,4,4]"]
  attributes:
    not_with pads: ['pads = [0, 0, 0, 0]', 'pads = [0, 0, 0, 0], auto_pad = "VALID"']
ConvTranspose:
  inputs: ["float[1,1,4,4]", "float[1,1,4,4]"]
  attributes:
    not_with pads: ['pads = [0, 0, 0, 0]', 'pads = [0, 0, 0, 0], auto_pad = "VALID"']
com.microsoft.FusedConv:
  inputs: ["float[1,1,4,4]", "float[1,1,4,4]"]
  attributes:
    not_with pads: ['pads = [0, 0, 0, 0]', 'pads = [0, 0, 0, 0], auto_pad = "VALID"']
ConvInteger:
  inputs: ["uint8[1,1,4,4]", "uint8[1,1,4,4]"]
  attributes:
    not_with pads: ['pads = [0, 0, 0, 0]', 'pads = [0, 0, 0, 0], auto_pad = "VALID"']
QLinearConv:
  inputs: ["uint8[1,1,4,4]", "float", "uint8", "uint8[1,1,4,4]", "float", "uint8", "float", "uint8"]
  attributes:
    not_with pads: ['pads = [0, 0, 0, 0]', 'pads = [0, 0, 0, 0], auto_pad = "VALID"']
MaxPool:
  inputs: ["float[1,1,4,4]"]
  attributes:
    below pads: ['kernel_shape = [2, 2], pads = [0, 0, 0, 1]', 'kernel_shape = [2, 2], pads = [0, 0, 0, 2]']
AveragePool:
  inputs: ["float[1,1,4,4]"]
  attributes:
    below pads: ['kernel_shape = [2, 2], pads = [0, 0, 0, 1]', 'kernel_shape = [2, 2], pads = [0, 0, 0, 2]']
LpPool:
  inputs: ["float[1,1,4,4]"]
  attributes:
    below pads: ['kernel_shape = [2, 2], pads = [0, 0, 0, 1]', 'kernel_shape = [2, 2], pads = [0, 0, 0, 2]']
LRN:
  inputs: ["float[1,1,4,4]"]
  attributes:
    positive size: ['size = 3', 'size = -3']
    positive alpha: ['size = 3', 'size = 3, alpha = 0.0']
    positive beta: ['size = 3', 'size = 3, beta = 0.0']
    odd size: ['size = 3', 'size = 2']
RNN:
  inputs: ["float[1,1,1]", "float[1,1,1]", "float[1,1,1]"]
  attributes:
    given hidden_size: ['hidden_size = 1', '']
GRU:
  inputs: ["float[1,1,1]", "float[1,3,1]", "float[1,3,1]"]
  attributes:
    given hidden_size: ['hidden_size = 1', '']
LSTM:
  inputs: ["float[1,1,1]", "float[1,4,1]", "float[1,4,1]"]
  attributes:
    given hidden_size: ['hidden_size = 1', '']
ai.onnx.ml.Scaler:
  inputs: ["float[1,2]"]
  attributes:
    given scale: ['scale = [1.0], offset = [1.0]', 'offset = [1.0]']
    given offset: ['scale = [1.0], offset = [1.0]', 'scale = [1.0]']
    equally_long: ['scale = [1.0], offset = [1.0]', 'scale = [1.0, 2.0], offset = [1.0]']
ai.onnx.ml.LabelEncoder:
  opset: 2
  inputs: ["int64[2]"]
  attributes:
    equally_long: ['keys_int64s = [1], values_floats = [1.0]', 'keys_int64s = [1, 2], values_floats = [1.0]']
ai.onnx.ml.CategoryMapper:
  inputs: ["int64[2]"]
  attributes:
    equally_long: ['cats_int64s = [1], cats_strings = ["a"]', 'cats_int64s = [1, 2], cats_strings = ["a"]']
ai.onnx.ml.LinearRegressor:
  inputs: ["float[1,1]"]
  attributes:
    given coefficients: ['coefficients = [1.0], targets = 1', 'targets = 1']
com.microsoft.FusedGemm:
  inputs: ["float[2,2]", "float[2,2]"]
  attributes:
    given activation: ['activation = "Relu"', '']
com.microsoft.Attention:
  inputs: ["float[1,2,4]", "float[4,12]", "float[12]"]
  attributes:
    positive num_heads: ['num_heads = 2', 'num_heads = 0']
com.microsoft.MultiHeadAttention:
  inputs: ["float[1,2,4]", "float[1,2,4]", "float[1,2,4]"]
  attributes:
    positive num_heads: ['num_heads = 2', 'num_heads = -2']
