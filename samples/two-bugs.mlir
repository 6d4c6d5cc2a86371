// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942
// A recommender's training step has two bad dispatches among good ones: a per-field f16 projection
// fails vector distribution, and a padded write-back of embeddings fails workgroup distribution.
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @step(%fields: tensor<64x3x96xf16>, %projection: tensor<3x80x96xf16>, %table: tensor<512x40xf32>, %ids: tensor<24xi32>, %rows: tensor<24x40xf32>, %gradients: tensor<24x40xf32>, %clicks: tensor<64xf32>) -> (tensor<64x3x80xf16>, tensor<512x48xf32>, tensor<24xf32>, tensor<64xf32>) {
  %zero = arith.constant 0.0 : f32
  %zero_f16 = arith.constant 0.0 : f16
  %one = arith.constant 1.0 : f32
  %rate = arith.constant 0.05 : f32
  %per_field = tensor.empty() : tensor<64x3x80xf16>
  %field_zeros = linalg.fill ins(%zero_f16 : f16) outs(%per_field : tensor<64x3x80xf16>) -> tensor<64x3x80xf16>
  %projected = linalg.generic {indexing_maps = [affine_map<(b, f, n, k) -> (b, f, k)>, affine_map<(b, f, n, k) -> (f, n, k)>, affine_map<(b, f, n, k) -> (b, f, n)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%fields, %projection : tensor<64x3x96xf16>, tensor<3x80x96xf16>) outs(%field_zeros : tensor<64x3x80xf16>) {
  ^bb0(%x: f16, %w: f16, %total: f16):
    %product = arith.mulf %x, %w : f16
    %sum = arith.addf %total, %product : f16
    linalg.yield %sum : f16
  } -> tensor<64x3x80xf16>
  %per_id = tensor.empty() : tensor<24xf32>
  %id_zeros = linalg.fill ins(%zero : f32) outs(%per_id : tensor<24xf32>) -> tensor<24xf32>
  %norms = linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]} ins(%gradients : tensor<24x40xf32>) outs(%id_zeros : tensor<24xf32>) {
  ^bb0(%gradient: f32, %total: f32):
    %magnitude = math.absf %gradient : f32
    %sum = arith.addf %total, %magnitude : f32
    linalg.yield %sum : f32
  } -> tensor<24xf32>
  %like_rows = tensor.empty() : tensor<24x40xf32>
  %trained = linalg.generic {indexing_maps = [#each, #each, #row, #each], iterator_types = ["parallel", "parallel"]} ins(%rows, %gradients, %norms : tensor<24x40xf32>, tensor<24x40xf32>, tensor<24xf32>) outs(%like_rows : tensor<24x40xf32>) {
  ^bb0(%weight: f32, %gradient: f32, %norm: f32, %out: f32):
    %divisor = arith.maximumf %norm, %one : f32
    %clipped = arith.divf %gradient, %divisor : f32
    %change = arith.mulf %clipped, %rate : f32
    %updated = arith.subf %weight, %change : f32
    linalg.yield %updated : f32
  } -> tensor<24x40xf32>
  %written = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true) ins(%trained, %ids : tensor<24x40xf32>, tensor<24xi32>) outs(%table : tensor<512x40xf32>) {
  ^bb0(%new: f32, %old: f32):
    iree_linalg_ext.yield %new : f32
  } -> tensor<512x40xf32>
  %aligned = tensor.pad %written low[0, 0] high[0, 8] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<512x40xf32> to tensor<512x48xf32>
  %per_user = tensor.empty() : tensor<64xf32>
  %targets = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%clicks : tensor<64xf32>) outs(%per_user : tensor<64xf32>) {
  ^bb0(%count: f32, %out: f32):
    %damped = math.log1p %count : f32
    linalg.yield %damped : f32
  } -> tensor<64xf32>
  return %projected, %aligned, %norms, %targets : tensor<64x3x80xf16>, tensor<512x48xf32>, tensor<24xf32>, tensor<64xf32>
}
