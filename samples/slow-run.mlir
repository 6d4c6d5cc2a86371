// RUN: iree-compile %s -o /dev/null --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=generic
// Attention weights for any number of rows. The softmax is far slower on the generic CPU than on one with FMA.
#each = affine_map<(row, column) -> (row, column)>
#of_column = affine_map<(row, column) -> (column)>
func.func @main(%scores: tensor<?x1024xf32>) -> (tensor<?x1024xf32>, tensor<1024xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %scores, %c0 : tensor<?x1024xf32>
  %vector = tensor.empty() : tensor<1024xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%vector : tensor<1024xf32>) -> tensor<1024xf32>
  %totals = linalg.generic {indexing_maps = [#each, #of_column], iterator_types = ["reduction", "parallel"]} ins(%scores : tensor<?x1024xf32>) outs(%zeros : tensor<1024xf32>) {
  ^bb0(%score: f32, %sum: f32):
    %next = arith.addf %score, %sum : f32
    linalg.yield %next : f32
  } -> tensor<1024xf32>
  %matrix = tensor.empty(%rows) : tensor<?x1024xf32>
  %scaled = linalg.generic {indexing_maps = [#each, #of_column, #each], iterator_types = ["parallel", "parallel"]} ins(%scores, %totals : tensor<?x1024xf32>, tensor<1024xf32>) outs(%matrix : tensor<?x1024xf32>) {
  ^bb0(%score: f32, %total: f32, %unused: f32):
    %share = arith.divf %score, %total : f32
    linalg.yield %share : f32
  } -> tensor<?x1024xf32>
  %weights = linalg.softmax dimension(1) ins(%scaled : tensor<?x1024xf32>) outs(%matrix : tensor<?x1024xf32>) -> tensor<?x1024xf32>
  return %weights, %totals : tensor<?x1024xf32>, tensor<1024xf32>
}
