module {
  func.func public @main(%arg0: tensor<9x9xf32>, %arg1: tensor<9xf32>) -> (tensor<9xf32>) {
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %0:3 = stablehlo.while(%iterArg = %arg0, %iterArg_0 = %arg1, %iterArg_1 = %cst) : tensor<9x9xf32>, tensor<9xf32>, tensor<f32>
    cond {
      %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
      %1 = stablehlo.compare GT, %iterArg_1, %cst_2, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.dot_general %iterArg, %iterArg_0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<9x9xf32>, tensor<9xf32>) -> tensor<9xf32>
      %2 = stablehlo.dot_general %iterArg, %iterArg_0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<9x9xf32>, tensor<9xf32>) -> tensor<9xf32>
      %3 = func.call @norm(%2) : (tensor<9xf32>) -> tensor<f32>
      %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<f32>) -> tensor<9xf32>
      %5 = stablehlo.divide %1, %4 : tensor<9xf32>
      %6 = stablehlo.subtract %5, %iterArg_0 : tensor<9xf32>
      %7 = stablehlo.abs %6 : tensor<9xf32>
      %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
      %8 = stablehlo.reduce(%7 init: %cst_2) applies stablehlo.maximum across dimensions = [0] : (tensor<9xf32>, tensor<f32>) -> tensor<f32>
      stablehlo.return %iterArg, %5, %8 : tensor<9x9xf32>, tensor<9xf32>, tensor<f32>
    }
    return %0#1 : tensor<9xf32>
  }
  func.func private @norm(%arg0: tensor<9xf32>) -> tensor<f32> {
    %0 = stablehlo.multiply %arg0, %arg0 : tensor<9xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<9xf32>, tensor<f32>) -> tensor<f32>
    %2 = stablehlo.sqrt %1 : tensor<f32>
    return %2 : tensor<f32>
  }
}
