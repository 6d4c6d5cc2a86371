// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-dispatch-creation-enable-fuse-horizontal-contractions -o /dev/null
// WAS: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-dispatch-creation-enable-fuse-horizontal-contractions
// A two-tower retrieval head scores users against gated item embeddings. It compiles by default;
// horizontal fusion of each tower's matmuls leaves a use above its definition.
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @rank_items(%users: tensor<32x96xf32>, %items: tensor<96x48xf32>, %w_prior: tensor<96x80xf32>, %w_value: tensor<48x80xf32>, %w_gate: tensor<48x80xf32>, %popularity: tensor<80xf32>) -> (tensor<32x80xf32>, tensor<96x80xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %temperature = arith.constant 0.125 : f32
  %per_user = tensor.empty() : tensor<32x80xf32>
  %per_item = tensor.empty() : tensor<96x80xf32>
  %user_zeros = linalg.fill ins(%zero : f32) outs(%per_user : tensor<32x80xf32>) -> tensor<32x80xf32>
  %item_zeros = linalg.fill ins(%zero : f32) outs(%per_item : tensor<96x80xf32>) -> tensor<96x80xf32>
  %prior = linalg.matmul ins(%users, %w_prior : tensor<32x96xf32>, tensor<96x80xf32>) outs(%user_zeros : tensor<32x80xf32>) -> tensor<32x80xf32>
  %values = linalg.matmul ins(%items, %w_value : tensor<96x48xf32>, tensor<48x80xf32>) outs(%item_zeros : tensor<96x80xf32>) -> tensor<96x80xf32>
  %gate_logits = linalg.matmul ins(%items, %w_gate : tensor<96x48xf32>, tensor<48x80xf32>) outs(%item_zeros : tensor<96x80xf32>) -> tensor<96x80xf32>
  %gates = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%gate_logits : tensor<96x80xf32>) outs(%per_item : tensor<96x80xf32>) {
  ^bb0(%logit: f32, %out: f32):
    %negated = arith.negf %logit : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %exp, %one : f32
    %sigmoid = arith.divf %one, %denominator : f32
    linalg.yield %sigmoid : f32
  } -> tensor<96x80xf32>
  %affinity = linalg.matmul ins(%users, %gates : tensor<32x96xf32>, tensor<96x80xf32>) outs(%user_zeros : tensor<32x80xf32>) -> tensor<32x80xf32>
  %scores = linalg.generic {indexing_maps = [#each, #each, #column, #each], iterator_types = ["parallel", "parallel"]} ins(%affinity, %prior, %popularity : tensor<32x80xf32>, tensor<32x80xf32>, tensor<80xf32>) outs(%per_user : tensor<32x80xf32>) {
  ^bb0(%a: f32, %p: f32, %count: f32, %out: f32):
    %scaled = arith.mulf %a, %temperature : f32
    %sum = arith.addf %scaled, %p : f32
    %correction = math.log %count : f32
    %debiased = arith.subf %sum, %correction : f32
    linalg.yield %debiased : f32
  } -> tensor<32x80xf32>
  %embeddings = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel", "parallel"]} ins(%values, %gates : tensor<96x80xf32>, tensor<96x80xf32>) outs(%per_item : tensor<96x80xf32>) {
  ^bb0(%value: f32, %gate: f32, %out: f32):
    %bounded = math.tanh %value : f32
    %gated = arith.mulf %bounded, %gate : f32
    linalg.yield %gated : f32
  } -> tensor<96x80xf32>
  return %scores, %embeddings : tensor<32x80xf32>, tensor<96x80xf32>
}
