func.func @divide(%a: tensor<4x6xi32>) -> tensor<4x6xf32> {
  %three = stablehlo.constant dense<3> : tensor<i32>
  %0 = stablehlo.broadcast_in_dim %three, dims = [] : (tensor<i32>) -> tensor<4x6xi32>
  %1 = stablehlo.divide %a, %0 : tensor<4x6xi32>
  %2 = stablehlo.convert %1 : (tensor<4x6xi32>) -> tensor<4x6xf32>
  return %2 : tensor<4x6xf32>
}
func.func @broadcast(%a: tensor<1x6xf32>) -> tensor<6x4x8xf32> {
  %0 = stablehlo.broadcast_in_dim %a, dims = [1, 0] : (tensor<1x6xf32>) -> tensor<6x4x8xf32>
  %1 = stablehlo.iota dim = 2 : tensor<6x4x8xf32>
  %2 = stablehlo.add %0, %1 : tensor<6x4x8xf32>
  return %2 : tensor<6x4x8xf32>
}
func.func @rearrange(%a: tensor<4x6x8xf32>) -> tensor<8x24xf32> {
  %0 = stablehlo.transpose %a, dims = [2, 0, 1] : (tensor<4x6x8xf32>) -> tensor<8x4x6xf32>
  %1 = stablehlo.reverse %0, dims = [2] : tensor<8x4x6xf32>
  %2 = stablehlo.reshape %1 : (tensor<8x4x6xf32>) -> tensor<8x24xf32>
  return %2 : tensor<8x24xf32>
}
func.func @concatenate(%a: tensor<4x6xf32>, %b: tensor<4x8xf32>) -> tensor<4x14xf32> {
  %0 = stablehlo.concatenate %a, %b, dim = 1 : (tensor<4x6xf32>, tensor<4x8xf32>) -> tensor<4x14xf32>
  return %0 : tensor<4x14xf32>
}
func.func @slice(%a: tensor<4x12xf32>) -> tensor<4x4xf32> {
  %0 = stablehlo.slice %a [0:4, 2:9:2] : (tensor<4x12xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
func.func @pad(%a: tensor<4x6xf32>, %x: tensor<f32>) -> tensor<7x11xf32> {
  %0 = stablehlo.pad %a, %x, low = [1, 0], high = [2, 0], interior = [0, 1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<7x11xf32>
  return %0 : tensor<7x11xf32>
}
func.func @dot(%a: tensor<3x4x6xf32>, %b: tensor<3x8x6xf32>) -> tensor<3x4x8xf32> {
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [2] : (tensor<3x4x6xf32>, tensor<3x8x6xf32>) -> tensor<3x4x8xf32>
  return %0 : tensor<3x4x8xf32>
}
func.func @convolution(%a: tensor<2x9x9x4xf32>, %w: tensor<3x3x4x6xf32>) -> tensor<2x5x5x6xf32> {
  %0 = stablehlo.convolution(%a, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x9x9x4xf32>, tensor<3x3x4x6xf32>) -> tensor<2x5x5x6xf32>
  return %0 : tensor<2x5x5x6xf32>
}
func.func @reduce(%a: tensor<4x6xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @reduce_window(%a: tensor<2x8x8x4xf32>, %least: tensor<f32>) -> tensor<2x4x4x4xf32> {
  %0 = "stablehlo.reduce_window"(%a, %least) <{window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %1 = stablehlo.maximum %x, %y : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<2x8x8x4xf32>, tensor<f32>) -> tensor<2x4x4x4xf32>
  return %0 : tensor<2x4x4x4xf32>
}
func.func @sort(%a: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %0 = "stablehlo.sort"(%a) <{dimension = 1 : i64}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %1 = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}
func.func @gather(%a: tensor<6x8xf32>, %indices: tensor<4x1xi32>) -> tensor<4x8xf32> {
  %0 = "stablehlo.gather"(%a, %indices) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<6x8xf32>, tensor<4x1xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
func.func @scatter(%a: tensor<6x8xf32>, %indices: tensor<4x1xi32>, %updates: tensor<4x8xf32>) -> tensor<6x8xf32> {
  %0 = "stablehlo.scatter"(%a, %indices, %updates) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %1 = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<6x8xf32>, tensor<4x1xi32>, tensor<4x8xf32>) -> tensor<6x8xf32>
  return %0 : tensor<6x8xf32>
}
func.func @dynamic_slice(%a: tensor<4x6xf32>, %i: tensor<i32>) -> tensor<2x6xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.dynamic_slice %a, %i, %zero, sizes = [2, 6] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<2x6xf32>
  return %0 : tensor<2x6xf32>
}
