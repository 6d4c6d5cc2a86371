module {
  func.func public @main(%arg0: tensor<9x20xf32>, %arg1: tensor<20x12xf32>, %arg2: tensor<12xf32>) -> (tensor<20x12xf32>, tensor<12xf32>) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<9x20xf32>, tensor<20x12xf32>) -> tensor<9x12xf32>
    %1 = stablehlo.broadcast_in_dim %arg2, dims = [1] : (tensor<12xf32>) -> tensor<1x12xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x12xf32>) -> tensor<9x12xf32>
    %3 = stablehlo.add %0, %2 : tensor<9x12xf32>
    %4 = stablehlo.tanh %3 : tensor<9x12xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<9x12xf32>
    %6 = stablehlo.subtract %5, %4 : tensor<9x12xf32>
    %cst_0 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<9x12xf32>
    %8 = stablehlo.multiply %7, %4 : tensor<9x12xf32>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_2 = stablehlo.constant dense<1.080000e+02> : tensor<f32>
    %9 = stablehlo.divide %cst_1, %cst_2 : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [] : (tensor<f32>) -> tensor<9x12xf32>
    %11 = stablehlo.multiply %10, %8 : tensor<9x12xf32>
    %12 = stablehlo.multiply %11, %6 : tensor<9x12xf32>
    %13 = stablehlo.multiply %12, %4 : tensor<9x12xf32>
    %14 = stablehlo.add %12, %13 : tensor<9x12xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.reduce(%14 init: %cst_3) applies stablehlo.add across dimensions = [0] : (tensor<9x12xf32>, tensor<f32>) -> tensor<12xf32>
    %16 = stablehlo.reshape %15 : (tensor<12xf32>) -> tensor<1x12xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %17 = stablehlo.reduce(%16 init: %cst_4) applies stablehlo.add across dimensions = [0] : (tensor<1x12xf32>, tensor<f32>) -> tensor<12xf32>
    %18 = stablehlo.dot_general %14, %arg0, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<9x12xf32>, tensor<9x20xf32>) -> tensor<12x20xf32>
    %19 = stablehlo.transpose %18, dims = [1, 0] : (tensor<12x20xf32>) -> tensor<20x12xf32>
    return %19, %17 : tensor<20x12xf32>, tensor<12xf32>
  }
}
