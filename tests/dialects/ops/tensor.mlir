func.func @slice(%a: tensor<4x12x8xf32>) -> tensor<4x8xf32> {
  %0 = tensor.extract_slice %a[3, 2, 0] [1, 4, 8] [1, 2, 1] : tensor<4x12x8xf32> to tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
func.func @dynamic_slice(%a: tensor<?x8xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %a, %c0 : tensor<?x8xf32>
  %0 = tensor.extract_slice %a[0, 0] [%n, 4] [1, %c2] : tensor<?x8xf32> to tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}
func.func @insert(%a: tensor<4x6xf32>, %b: tensor<4x12xf32>) -> tensor<4x12xf32> {
  %0 = tensor.insert_slice %a into %b[0, 5] [4, 6] [1, 1] : tensor<4x6xf32> into tensor<4x12xf32>
  return %0 : tensor<4x12xf32>
}
func.func @reshape(%a: tensor<4x12xf32>) -> tensor<8x6xf32> {
  %0 = tensor.expand_shape %a [[0], [1, 2]] output_shape [4, 2, 6] : tensor<4x12xf32> into tensor<4x2x6xf32>
  %1 = tensor.collapse_shape %0 [[0, 1], [2]] : tensor<4x2x6xf32> into tensor<8x6xf32>
  return %1 : tensor<8x6xf32>
}
func.func @pad(%a: tensor<4x?xf32>) -> tensor<7x?xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.pad %a low[1, 0] high[2, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<4x?xf32> to tensor<7x?xf32>
  return %0 : tensor<7x?xf32>
}
func.func @concat(%a: tensor<4x6xf32>, %b: tensor<4x8xf32>) -> tensor<4x14xf32> {
  %0 = tensor.concat dim(1) %a, %b : (tensor<4x6xf32>, tensor<4x8xf32>) -> tensor<4x14xf32>
  return %0 : tensor<4x14xf32>
}
func.func @element(%a: tensor<4x?xf32>) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %a, %c1 : tensor<4x?xf32>
  %x = tensor.extract %a[%c3, %c1] : tensor<4x?xf32>
  %0 = tensor.splat %x[%n] : tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func @reshape_by_list(%a: tensor<4x6xf32>) -> tensor<2x12xf32> {
  %shape = arith.constant dense<[2, 12]> : tensor<2xi64>
  %0 = tensor.reshape %a(%shape) : (tensor<4x6xf32>, tensor<2xi64>) -> tensor<2x12xf32>
  return %0 : tensor<2x12xf32>
}
func.func @from_elements(%x: f32, %y: f32) -> tensor<2xf32> {
  %0 = tensor.from_elements %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}
