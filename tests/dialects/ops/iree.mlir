util.func @attention(%q: tensor<2x4x8xf32>, %k: tensor<2x6x8xf32>, %v: tensor<2x6x16xf32>) -> tensor<2x4x16xf32> {
  %scale = arith.constant 0.5 : f32
  %empty = tensor.empty() : tensor<2x4x16xf32>
  %0 = iree_linalg_ext.attention <{indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>, affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>, affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]}>
      ins(%q, %k, %v, %scale : tensor<2x4x8xf32>, tensor<2x6x8xf32>, tensor<2x6x16xf32>, f32) outs(%empty : tensor<2x4x16xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x4x16xf32>
  util.return %0 : tensor<2x4x16xf32>
}
util.func @scatter(%updates: tensor<4x8xf32>, %indices: tensor<4x1xi32>, %a: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %0 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%updates, %indices : tensor<4x8xf32>, tensor<4x1xi32>) outs(%a : tensor<6x8xf32>) {
  ^bb0(%new: f32, %old: f32):
    %1 = arith.addf %new, %old : f32
    iree_linalg_ext.yield %1 : f32
  } -> tensor<6x8xf32>
  util.return %0 : tensor<6x8xf32>
}
util.func @scatter_at_constants(%updates: tensor<2x8xf32>, %a: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %indices = arith.constant dense<[[5], [3]]> : tensor<2x1xi32>
  %0 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true) ins(%updates, %indices : tensor<2x8xf32>, tensor<2x1xi32>) outs(%a : tensor<6x8xf32>) {
  ^bb0(%new: f32, %old: f32):
    iree_linalg_ext.yield %new : f32
  } -> tensor<6x8xf32>
  util.return %0 : tensor<6x8xf32>
}
util.func @sort(%a: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<4x6xf32>
  %0 = iree_linalg_ext.sort dimension(1) ins(%a : tensor<4x6xf32>) outs(%empty : tensor<4x6xf32>) {
  ^bb0(%x: f32, %y: f32):
    %1 = arith.cmpf olt, %x, %y : f32
    iree_linalg_ext.yield %1 : i1
  } -> tensor<4x6xf32>
  util.return %0 : tensor<4x6xf32>
}
util.func @scan(%a: tensor<4x6xf32>, %total: tensor<4xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<4x6xf32>
  %0:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%a : tensor<4x6xf32>) outs(%empty, %total : tensor<4x6xf32>, tensor<4xf32>) {
  ^bb0(%sum: f32, %x: f32):
    %1 = arith.addf %sum, %x : f32
    iree_linalg_ext.yield %1 : f32
  } -> tensor<4x6xf32>, tensor<4xf32>
  util.return %0#0 : tensor<4x6xf32>
}
util.func @region(%a: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %0 = util.optimization_barrier %a : tensor<4x6xf32>
  %1 = flow.dispatch.region -> (tensor<4x6xf32>) {
    %2 = math.sin %0 : tensor<4x6xf32>
    flow.return %2 : tensor<4x6xf32>
  }
  util.return %1 : tensor<4x6xf32>
}
util.func @splat(%x: f32, %n: index) -> tensor<?x6xf32> {
  %0 = flow.tensor.splat %x : tensor<?x6xf32>{%n}
  util.return %0 : tensor<?x6xf32>
}
