module {
  func.func public @main(%arg0: tensor<10x24xf16>, %arg1: tensor<10x4xf16>, %arg2: tensor<4x24x18xf16>) -> (tensor<10x18xf16>) {
    %cst = stablehlo.constant dense<0xFC00> : tensor<f16>
    %0 = stablehlo.reduce(%arg1 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<10x4xf16>, tensor<f16>) -> tensor<10xf16>
    %cst_0 = stablehlo.constant dense<0xFC00> : tensor<f16>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f16>) -> tensor<10xf16>
    %2 = stablehlo.maximum %1, %0 : tensor<10xf16>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<10xf16>) -> tensor<10x1xf16>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<10x1xf16>) -> tensor<10x4xf16>
    %5 = stablehlo.subtract %arg1, %4 : tensor<10x4xf16>
    %6 = stablehlo.exponential %5 : tensor<10x4xf16>
    %7 = stablehlo.convert %6 : (tensor<10x4xf16>) -> tensor<10x4xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<10x4xf32>, tensor<f32>) -> tensor<10xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0] : (tensor<10xf32>) -> tensor<10x1xf32>
    %10 = stablehlo.convert %9 : (tensor<10x1xf32>) -> tensor<10x1xf16>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1] : (tensor<10x1xf16>) -> tensor<10x4xf16>
    %12 = stablehlo.divide %6, %11 : tensor<10x4xf16>
    %13 = stablehlo.dot_general %arg2, %arg0, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x24x18xf16>, tensor<10x24xf16>) -> tensor<4x18x10xf16>
    %14 = stablehlo.transpose %13, dims = [0, 2, 1] : (tensor<4x18x10xf16>) -> tensor<4x10x18xf16>
    %15 = call @relu(%14) : (tensor<4x10x18xf16>) -> tensor<4x10x18xf16>
    %16 = stablehlo.dot_general %12, %15, batching_dims = [0] x [1], contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<10x4xf16>, tensor<4x10x18xf16>) -> tensor<10x18xf16>
    return %16 : tensor<10x18xf16>
  }
  func.func private @relu(%arg0: tensor<4x10x18xf16>) -> tensor<4x10x18xf16> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f16>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f16>) -> tensor<4x10x18xf16>
    %1 = stablehlo.maximum %arg0, %0 : tensor<4x10x18xf16>
    return %1 : tensor<4x10x18xf16>
  }
}
