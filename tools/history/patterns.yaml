# Nodes for the operators of which neither a generated node, an example of ours nor a test node of onnx is valid for every
# type. They are in ONNX's text syntax. Only the attributes, the inputs that are given and their shapes count.
- () => (y) { y = Constant<value = float[1] {1}>() }
- (x) => (y) { y = Scan<num_scan_inputs=1, body = b (a) => (o) { o = Identity(a) }>(x) }
- (x) => (y) { y = SequenceMap<body = b (float[N] each) => (float[N] each_out) { each_out = Identity(each) }>(x) }
- (n, c, v) => (y) { y = Loop<body = b (int64 i, bool k, a) => (l, o) { l = Identity(k) o = Identity(a) }>(n, c, v) }
- (x) => (y) { y = Reshape<shape=[1]>(x) }
- (x) => (y) { y = ImageScaler<bias=[0.0], scale=1.0>(x) }
- (x, r) => (y) { y = MaxRoiPool<pooled_shape=[1,1]>(x, r) }
- (x) => (y) { y = ParametricSoftplus<alpha=1.0, beta=1.0>(x) }
- (x) => (y) { y = ScaledTanh<alpha=1.0, beta=1.0>(x) }
- (float[1,2,4] q, float[1,2,4] k, float[1,2,4] v) => (y, s) {
  y, s = LinearAttention<q_num_heads=1, kv_num_heads=1, update_rule="linear">(q, k, v) }
- (x) => (y) { y = ai.onnx.ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x) }
- (x) => (y) { y = ai.onnx.ml.DictVectorizer<int64_vocabulary=[1], string_vocabulary=["a"]>(x) }
- (x) => (y) { y = ai.onnx.ml.FeatureVectorizer<inputdimensions=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.Imputer<imputed_value_floats=[0.0]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<classes_strings=["a"], default_int64=0>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_floats=[1.0], values_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_int64s=[1], values_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_strings=["a"], values_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_tensor=double[1] {1}, values_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_tensor=int16[1] {1}, values_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_tensor=int32[1] {1}, values_int64s=[1]>(x) }
- (x) => (y, z) { y, z = ai.onnx.ml.LinearClassifier<coefficients=[1.0], intercepts=[0.0], classlabels_ints=[0, 1]>(x) }
- (x) => (y) { y = ai.onnx.ml.LinearRegressor<coefficients=[1.0], intercepts=[0.0]>(x) }
- (x) => (y) { y = ai.onnx.ml.OneHotEncoder<cats_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.Scaler<offset=[0.0], scale=[1.0]>(x) }
- (x) => (y, z) { y, z = ai.onnx.ml.SVMClassifier<
  kernel_params=[1.0, 0.0, 1.0], coefficients=[1.0, 1.0], rho=[0.0], classlabels_ints=[0, 1]>(x) }
- (x) => (y) { y = ai.onnx.ml.SVMRegressor<kernel_params=[1.0, 0.0, 1.0], coefficients=[1.0], rho=[0.0], n_supports=0>(x) }
- (x) => (y, z) { y, z = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s=[0, 1],
  class_ids=[0], class_nodeids=[0], class_treeids=[0], class_weights=[1.0],
  nodes_falsenodeids=[0], nodes_truenodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],
  nodes_nodeids=[0], nodes_treeids=[0], nodes_values=[0.0]>(x) }
- (x) => (y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1,
  target_ids=[0], target_nodeids=[0], target_treeids=[0], target_weights=[1.0],
  nodes_falsenodeids=[0], nodes_truenodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],
  nodes_nodeids=[0], nodes_treeids=[0], nodes_values=[0.0]>(x) }
- (x) => (y) { y = ai.onnx.ml.TreeEnsemble<n_targets=1, tree_roots=[0], nodes_modes=uint8[1] {0}, nodes_featureids=[0],
  nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[0], nodes_falseleafs=[1], leaf_targetids=[0],
  nodes_splits=float16[1] {0}, leaf_weights=float16[1] {0}>(x) }
- (x) => (y) { y = ai.onnx.ml.TreeEnsemble<n_targets=1, tree_roots=[0], nodes_modes=uint8[1] {0}, nodes_featureids=[0],
  nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[0], nodes_falseleafs=[1], leaf_targetids=[0],
  nodes_splits=float[1] {0}, leaf_weights=float[1] {0}>(x) }
- (x) => (y) { y = ai.onnx.ml.TreeEnsemble<n_targets=1, tree_roots=[0], nodes_modes=uint8[1] {0}, nodes_featureids=[0],
  nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[0], nodes_falseleafs=[1], leaf_targetids=[0],
  nodes_splits=double[1] {0}, leaf_weights=double[1] {0}>(x) }
- (x) => (y) { y = ai.onnx.ml.ZipMap<classlabels_int64s=[1]>(x) }
- (x) => (y) { y = ai.onnx.ml.ZipMap<classlabels_strings=["a"]>(x) }
- (x, w, r) => (y) { y = com.microsoft.AttnLSTM<hidden_size=1>(x, w, r) }
- (float[1,1,1] x) => (y) { y = com.microsoft.DynamicQuantizeLSTM<hidden_size=1>(x) }
- (float[1,1,2,2] x, int32[1,1,2,2] m) => (y) { y = com.microsoft.MaxpoolWithMask<kernel_shape=[1,1]>(x, m) }
- (x) => (y) { y = com.microsoft.NGramHashMapping<max_ngram_size=2>(x) }
- (x) => (y) { y = com.microsoft.VarlenNGramHashMapping<max_ngram_size=2>(x) }
- (q, k, v) => (y) { y = com.microsoft.GatedDeltaNet<update_rule="linear">(q, k, v) }
- (string[1] x) => (y) { y = com.microsoft.Tokenizer<separators=[" "]>(x) }
- (int32[1,2] x) => (y) { y = com.microsoft.BeamSearch<decoder = d (
    int32[b,s] input_ids, int32[b,s] position_ids, int32[b,t] attention_mask, float[2,b,2,p,4] past_0
  ) => (float[b,s,2] logits, float[2,b,2,t,4] present_0) <float[2,2] w = {0,0,0,0}> {
    logits = Gather(w, input_ids) present_0 = Identity(past_0) }>(x) }
- (int32[1,2] x) => (y) { y = com.microsoft.GreedySearch<decoder = d (
    int32[b,s] input_ids, int32[b,s] position_ids, int32[b,t] attention_mask, float[2,b,2,p,4] past_0
  ) => (float[b,s,2] logits, float[2,b,2,t,4] present_0) <float[2,2] w = {0,0,0,0}> {
    logits = Gather(w, input_ids) present_0 = Identity(past_0) }>(x) }
- (int32[1,2] x) => (y) { y = com.microsoft.Sampling<decoder = d (
    int32[b,s] input_ids, int32[b,s] position_ids, int32[b,t] attention_mask, float[2,b,2,p,4] past_0
  ) => (float[b,s,2] logits, float[2,b,2,t,4] present_0) <float[2,2] w = {0,0,0,0}> {
    logits = Gather(w, input_ids) present_0 = Identity(past_0) }>(x) }
- (float[1,16,2,2] x) => (y) { y = com.microsoft.nchwc.AveragePool<kernel_shape=[1,1]>(x) }
- (float[1,16,2,2] x) => (y) { y = com.microsoft.nchwc.MaxPool<kernel_shape=[1,1]>(x) }
- (float[1,16,2,2] x) => (y) { y = com.microsoft.nchwc.ReorderOutput<channels=16>(x) }
- (float[1,16,2,2] x) => (y) { y = com.microsoft.nchwc.Upsample<scales=[1,1,2,2]>(x) }
- (x) => (y) { y = StringNormalizer<is_case_sensitive=1, locale="C">(x) }
