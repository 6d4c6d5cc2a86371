// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-rocm-llvm-global-isel
// Adds to each score a penalty that grows with its position. The vector of positions becomes a step
// vector, which GlobalISel translates to an instruction that it cannot legalize.
#each = affine_map<(i, j) -> (i, j)>
func.func @penalize(%scores: tensor<64x256xf32>) -> tensor<64x256xf32> {
  %slope = arith.constant -0.15 : f32
  %empty = tensor.empty() : tensor<64x256xf32>
  %result = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}
      ins(%scores : tensor<64x256xf32>) outs(%empty : tensor<64x256xf32>) {
  ^bb0(%score: f32, %unused: f32):
    %j = linalg.index 1 : index
    %whole = arith.index_cast %j : index to i32
    %position = arith.sitofp %whole : i32 to f32
    %penalty = arith.mulf %position, %slope : f32
    %sum = arith.addf %score, %penalty : f32
    linalg.yield %sum : f32
  } -> tensor<64x256xf32>
  return %result : tensor<64x256xf32>
}
