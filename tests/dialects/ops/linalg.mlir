func.func @matmul(%a: tensor<?x6xf16>, %b: tensor<6x8xf16>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %a, %c0 : tensor<?x6xf16>
  %empty = tensor.empty(%n) : tensor<?x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x8xf32>) -> tensor<?x8xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x6xf16>, tensor<6x8xf16>) outs(%init : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}
func.func @convolution(%a: tensor<2x9x9x4xf32>, %w: tensor<3x3x4x6xf32>, %init: tensor<2x4x4x6xf32>) -> tensor<2x4x4x6xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>} ins(%a, %w : tensor<2x9x9x4xf32>, tensor<3x3x4x6xf32>) outs(%init : tensor<2x4x4x6xf32>) -> tensor<2x4x4x6xf32>
  return %0 : tensor<2x4x4x6xf32>
}
func.func @pooling(%a: tensor<2x8x4xf32>, %init: tensor<2x6x4xf32>) -> tensor<2x6x4xf32> {
  %window = tensor.empty() : tensor<3xf32>
  %0 = linalg.pooling_nwc_max ins(%a, %window : tensor<2x8x4xf32>, tensor<3xf32>) outs(%init : tensor<2x6x4xf32>) -> tensor<2x6x4xf32>
  return %0 : tensor<2x6x4xf32>
}
func.func @weighted_sum(%a: tensor<4x6xi32>, %init: tensor<4xi32>) -> tensor<4xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<4x6xi32>) outs(%init : tensor<4xi32>) {
  ^bb0(%x: i32, %sum: i32):
    %one = arith.constant 1 : i32
    %j = linalg.index 1 : index
    %1 = arith.index_cast %j : index to i32
    %2 = arith.addi %1, %one : i32
    %3 = arith.divsi %x, %2 : i32
    %4 = arith.addi %3, %sum : i32
    linalg.yield %4 : i32
  } -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
func.func @reduce(%a: tensor<4x6x8xf32>, %init: tensor<6xf32>) -> tensor<6xf32> {
  %0 = linalg.reduce {arith.addf} ins(%a : tensor<4x6x8xf32>) outs(%init : tensor<6xf32>) dimensions = [0, 2]
  return %0 : tensor<6xf32>
}
func.func @transpose(%a: tensor<4x6x8xf32>) -> tensor<8x4x6xf32> {
  %empty = tensor.empty() : tensor<8x4x6xf32>
  %0 = linalg.transpose ins(%a : tensor<4x6x8xf32>) outs(%empty : tensor<8x4x6xf32>) permutation = [2, 0, 1]
  return %0 : tensor<8x4x6xf32>
}
func.func @broadcast(%a: tensor<6xf32>, %b: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<4x6xf32>
  %0 = linalg.broadcast ins(%a : tensor<6xf32>) outs(%empty : tensor<4x6xf32>) dimensions = [0]
  %1 = linalg.map {arith.mulf} ins(%0, %b : tensor<4x6xf32>, tensor<4x6xf32>) outs(%empty : tensor<4x6xf32>)
  return %1 : tensor<4x6xf32>
}
func.func @softmax(%a: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<4x6xf32>
  %0 = linalg.softmax dimension(1) ins(%a : tensor<4x6xf32>) outs(%empty : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}
func.func @pack(%a: tensor<14x8xf32>) -> tensor<4x4x4x2xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x4x4x2xf32>
  %0 = linalg.pack %a padding_value(%zero : f32) inner_dims_pos = [0, 1] inner_tiles = [4, 2] into %empty : tensor<14x8xf32> -> tensor<4x4x4x2xf32>
  return %0 : tensor<4x4x4x2xf32>
}
