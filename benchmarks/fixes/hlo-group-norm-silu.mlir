module {
  func.func public @main(%arg0: tensor<2x8x8x32xf32>, %arg1: tensor<32xf32>) -> (tensor<2x8x8x32xf32>) {
    %0 = stablehlo.reshape %arg0 : (tensor<2x8x8x32xf32>) -> tensor<2x8x8x4x8xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<2x8x8x4x8xf32>, tensor<f32>) -> tensor<2x4xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 3] : (tensor<2x4xf32>) -> tensor<2x1x1x4x1xf32>
    %cst_0 = stablehlo.constant dense<5.120000e+02> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<2x1x1x4x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<2x1x1x4x1xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2, 3, 4] : (tensor<2x1x1x4x1xf32>) -> tensor<2x8x8x4x8xf32>
    %6 = stablehlo.subtract %0, %5 : tensor<2x8x8x4x8xf32>
    %7 = stablehlo.multiply %6, %6 : tensor<2x8x8x4x8xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<2x8x8x4x8xf32>, tensor<f32>) -> tensor<2x4xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 3] : (tensor<2x4xf32>) -> tensor<2x1x1x4x1xf32>
    %cst_2 = stablehlo.constant dense<5.120000e+02> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<2x1x1x4x1xf32>
    %11 = stablehlo.divide %9, %10 : tensor<2x1x1x4x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<2x1x1x4x1xf32>
    %13 = stablehlo.add %11, %12 : tensor<2x1x1x4x1xf32>
    %14 = stablehlo.rsqrt %13 : tensor<2x1x1x4x1xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1, 2, 3, 4] : (tensor<2x1x1x4x1xf32>) -> tensor<2x8x8x4x8xf32>
    %16 = stablehlo.multiply %6, %15 : tensor<2x8x8x4x8xf32>
    %17 = stablehlo.reshape %16 : (tensor<2x8x8x4x8xf32>) -> tensor<2x8x8x32xf32>
    %18 = stablehlo.broadcast_in_dim %arg1, dims = [3] : (tensor<32xf32>) -> tensor<1x1x1x32xf32>
    %19 = stablehlo.broadcast_in_dim %18, dims = [0, 1, 2, 3] : (tensor<1x1x1x32xf32>) -> tensor<2x8x8x32xf32>
    %20 = stablehlo.multiply %17, %19 : tensor<2x8x8x32xf32>
    %21 = call @silu(%20) : (tensor<2x8x8x32xf32>) -> tensor<2x8x8x32xf32>
    return %21 : tensor<2x8x8x32xf32>
  }
  func.func private @silu(%arg0: tensor<2x8x8x32xf32>) -> tensor<2x8x8x32xf32> {
    %0 = stablehlo.negate %arg0 : tensor<2x8x8x32xf32>
    %1 = stablehlo.exponential %0 : tensor<2x8x8x32xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<2x8x8x32xf32>
    %3 = stablehlo.add %2, %1 : tensor<2x8x8x32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<2x8x8x32xf32>
    %5 = stablehlo.divide %4, %3 : tensor<2x8x8x32xf32>
    %6 = stablehlo.multiply %arg0, %5 : tensor<2x8x8x32xf32>
    return %6 : tensor<2x8x8x32xf32>
  }
}
