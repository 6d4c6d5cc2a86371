func.func @divide(%a: tensor<4x3xi32>) -> tensor<4x3xf32> {
  %divisors = "tosa.const"() <{values = dense<[[2, 3, 4]]> : tensor<1x3xi32>}> : () -> tensor<1x3xi32>
  %0 = tosa.intdiv %a, %divisors : (tensor<4x3xi32>, tensor<1x3xi32>) -> tensor<4x3xi32>
  %1 = tosa.cast %0 : (tensor<4x3xi32>) -> tensor<4x3xf32>
  return %1 : tensor<4x3xf32>
}
func.func @multiply(%a: tensor<4x6xf32>, %b: tensor<4x1xf32>) -> tensor<4x6xf32> {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = "tosa.mul"(%a, %b, %shift) : (tensor<4x6xf32>, tensor<4x1xf32>, tensor<1xi8>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}
func.func @matmul(%a: tensor<3x4x6xf32>, %b: tensor<3x6x8xf32>) -> tensor<3x4x8xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = "tosa.matmul"(%a, %b, %zero, %zero) : (tensor<3x4x6xf32>, tensor<3x6x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x4x8xf32>
  return %0 : tensor<3x4x8xf32>
}
func.func @reduce(%a: tensor<4x6x8xf32>) -> tensor<4x1xi32> {
  %0 = "tosa.reduce_sum"(%a) <{axis = 1 : i32}> : (tensor<4x6x8xf32>) -> tensor<4x1x8xf32>
  %1 = "tosa.argmax"(%0) <{axis = 2 : i32}> : (tensor<4x1x8xf32>) -> tensor<4x1xi32>
  return %1 : tensor<4x1xi32>
}
func.func @rearrange(%a: tensor<4x6xf32>, %b: tensor<6x8xf32>) -> tensor<6x12xf32> {
  %0 = "tosa.transpose"(%a) <{perms = array<i32: 1, 0>}> : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %1 = "tosa.reverse"(%b) <{axis = 1 : i32}> : (tensor<6x8xf32>) -> tensor<6x8xf32>
  %2 = "tosa.concat"(%0, %1) <{axis = 1 : i32}> : (tensor<6x4xf32>, tensor<6x8xf32>) -> tensor<6x12xf32>
  return %2 : tensor<6x12xf32>
}
func.func @convolution(%a: tensor<2x9x9x4xf32>, %w: tensor<6x3x3x4xf32>, %bias: tensor<6xf32>) -> tensor<2x5x5x6xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = "tosa.conv2d"(%a, %w, %bias, %zero, %zero) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 2>}> : (tensor<2x9x9x4xf32>, tensor<6x3x3x4xf32>, tensor<6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x5x5x6xf32>
  return %0 : tensor<2x5x5x6xf32>
}
func.func @pooling(%a: tensor<2x8x8x4xf32>) -> tensor<2x4x4x4xf32> {
  %0 = "tosa.max_pool2d"(%a) <{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}> : (tensor<2x8x8x4xf32>) -> tensor<2x4x4x4xf32>
  return %0 : tensor<2x4x4x4xf32>
}
func.func @reshape(%a: tensor<4x6xf32>) -> tensor<2x12xf32> {
  %shape = "tosa.const_shape"() <{values = dense<[2, 12]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %0 = "tosa.reshape"(%a, %shape) : (tensor<4x6xf32>, !tosa.shape<2>) -> tensor<2x12xf32>
  return %0 : tensor<2x12xf32>
}
