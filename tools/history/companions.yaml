# Further nodes for probing the values of attributes, where a value is valid only beside certain inputs, types or other
# attributes. They are written as those of patterns.yaml are, but here the types of the inputs and outputs count too.
- (float[2] x) => (float8e4m3fn[2] y) { y = Cast<to=17>(x) }
- (float[2] x) => (float8e8m0[2] y) { y = Cast<to=24>(x) }
- (float[2] x, float8e4m3fn[2] t) => (y) { y = CastLike(x, t) }
- (float[2] x, float8e8m0[2] t) => (y) { y = CastLike(x, t) }
- (float[1,1,2,2] x) => (y) { y = Upsample<scales=[1.0, 1.0, 2.0, 2.0]>(x) }
- (float[1,2,4] q, float[1,2,4] k, float[1,2,4] v, float[1,1,4,4] p, float[1,2,4] d) => (y, s) {
  y, s = LinearAttention<q_num_heads=1, kv_num_heads=1>(q, k, v, p, d) }
- (float[1,2,4] q, float[1,2,4] k, float[1,2,4] v, float[1,1,4,4] p, float[1,2,1] b) => (y, s) {
  y, s = LinearAttention<q_num_heads=1, kv_num_heads=1>(q, k, v, p, "", b) }
- (float[1,2,4] q, float[1,2,4] k, float[1,2,4] v, float[1,1,4,4] p, float[1,2,4] d, float[1,2,1] b) => (y, s) {
  y, s = LinearAttention<q_num_heads=1, kv_num_heads=1>(q, k, v, p, d, b) }
- (x) => (y, z) { y, z = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s=[0, 1],
  class_ids=[0, 1], class_nodeids=[1, 2], class_treeids=[0, 0], class_weights=[1.0, 1.0], nodes_nodeids=[0, 1, 2],
  nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0], nodes_featureids=[0, 0, 0], nodes_treeids=[0, 0, 0],
  nodes_values=[0.0, 0.0, 0.0], nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"]>(x) }
- (x) => (y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1,
  target_ids=[0, 0], target_nodeids=[1, 2], target_treeids=[0, 0], target_weights=[1.0, 1.0], nodes_nodeids=[0, 1, 2],
  nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0], nodes_featureids=[0, 0, 0], nodes_treeids=[0, 0, 0],
  nodes_values=[0.0, 0.0, 0.0], nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"]>(x) }
- (float[1,1,2,2] x, float[1,1,1,1] w) => (y, s) { y, s = com.microsoft.CausalConvWithState(x, w) }
- (float[1,1,2,2,2] x, float[1,1,1,1,1] w) => (y, s) { y, s = com.microsoft.CausalConvWithState(x, w) }
- (x, w) => (y) { y = com.microsoft.FusedConv<activation_params=[0.5]>(x, w) }
- (x, w) => (y) { y = com.microsoft.FusedConv<activation_params=[0.5, 1.0]>(x, w) }
- (x, w) => (y) { y = com.microsoft.nchwc.Conv<activation_params=[0.5]>(x, w) }
- (x, w) => (y) { y = com.microsoft.nchwc.Conv<activation_params=[0.5, 1.0]>(x, w) }
- (a, b) => (y) { y = com.microsoft.FusedGemm<activation_alpha=0.5, activation_beta=0.5, activation_gamma=0.5>(a, b) }
- (float8e4m3fn[2,16] d, int64[1] i, float[2,1] s) => (y) { y = com.microsoft.GatherBlockQuantized(d, i, s) }
- (q, k, v, s, t) => (y, a, b) {
  y, a, b = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1, local_window_size=4>(q, k, v, "", "", s, t) }
- (x, r, a, b) => (y) { y = com.microsoft.MoE<k=2>(x, r, a, "", b) }
- (x, r, a, b) => (y) { y = com.microsoft.MoE<activation_type="swiglu", swiglu_fusion=1, swiglu_limit=7.0>(x, r, a, "", b) }
- (x, r, a, s, b, t) => (y) { y = com.microsoft.QMoE<k=2, swiglu_fusion=1>(x, r, a, s, "", b, t) }
- (x, r, a, s, b, t) => (y) {
  y = com.microsoft.QMoE<activation_type="swiglu", swiglu_fusion=1, swiglu_limit=7.0>(x, r, a, s, "", b, t) }
