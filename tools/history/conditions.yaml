# What no probe can find, since it takes a GPU or another processor. Each was read in onnxruntime's source, and holds for
# every type of the operators in the releases from `first` on. The fields after those are the ones of `Condition`.
#
# CUDA's are in `GetCapability` of core/providers/cuda/cuda_execution_provider.cc. Read it again for each new release.
- {provider: CUDA, operators: [RNN, GRU, LSTM], effect: falls back, trait: given, subject: clip}
- {provider: CUDA, operators: [RNN, GRU, LSTM], effect: falls back, trait: given, subject: activation_alpha}
- {provider: CUDA, operators: [RNN, GRU, LSTM], effect: falls back, trait: given, subject: activation_beta}
- {provider: CUDA, operators: [RNN], effect: falls back, trait: other values, subject: activations, values: [Tanh]}
- {provider: CUDA, operators: [GRU], effect: falls back, trait: other values, subject: activations, values: [Sigmoid, Tanh]}
- {provider: CUDA, operators: [GRU], effect: falls back, trait: value, subject: linear_before_reset, values: [0]}
- {provider: CUDA, operators: [LSTM], effect: falls back, trait: other values, subject: activations, values: [Sigmoid, Tanh, Tanh]}
- {provider: CUDA, operators: [LSTM], effect: falls back, trait: value, subject: input_forget, values: [1]}
- {provider: CUDA, operators: [LSTM], effect: falls back, trait: given, subject: P}
- {provider: CUDA, operators: [ConvTranspose], effect: falls back, trait: uneven, subject: pads}
- {provider: CUDA, operators: [ConvTranspose], effect: falls back, trait: value, subject: auto_pad, values: [SAME_LOWER, SAME_UPPER]}
- {provider: CUDA, operators: [ArgMax, ArgMin], first: 1.21.0, effect: falls back, trait: value, subject: select_last_index, values: [1]}
- {provider: CUDA, operators: [com.microsoft.NhwcConv], first: 1.20.0, effect: falls back, trait: stated, subject: where W is no constant}
# This is in contrib_ops/cpu/matmul_fpq4.cc and core/mlas/lib/platform.cpp.
- {provider: CPU, operators: [com.microsoft.MatMulFpQ4], effect: fails when run, trait: processor, subject: AVX-512}
