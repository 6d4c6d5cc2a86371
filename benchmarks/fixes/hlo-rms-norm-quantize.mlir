module {
  func.func public @main(%arg0: tensor<8x512xf16>, %arg1: tensor<512xf16>) -> (tensor<8x512xi8>, tensor<8x1xf32>) {
    %0 = stablehlo.convert %arg0 : (tensor<8x512xf16>) -> tensor<8x512xf32>
    %1 = stablehlo.multiply %0, %0 : tensor<8x512xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %2 = stablehlo.reduce(%1 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<8x512xf32>, tensor<f32>) -> tensor<8xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<8xf32>) -> tensor<8x1xf32>
    %cst_0 = stablehlo.constant dense<5.120000e+02> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x1xf32>
    %5 = stablehlo.divide %3, %4 : tensor<8x1xf32>
    %cst_1 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<8x1xf32>
    %7 = stablehlo.add %5, %6 : tensor<8x1xf32>
    %8 = stablehlo.rsqrt %7 : tensor<8x1xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 1] : (tensor<8x1xf32>) -> tensor<8x512xf32>
    %10 = stablehlo.multiply %0, %9 : tensor<8x512xf32>
    %11 = stablehlo.convert %arg1 : (tensor<512xf16>) -> tensor<512xf32>
    %12 = stablehlo.broadcast_in_dim %11, dims = [1] : (tensor<512xf32>) -> tensor<1x512xf32>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1] : (tensor<1x512xf32>) -> tensor<8x512xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<8x512xf32>
    %15 = stablehlo.abs %14 : tensor<8x512xf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %16 = stablehlo.reduce(%15 init: %cst_2) applies stablehlo.maximum across dimensions = [1] : (tensor<8x512xf32>, tensor<f32>) -> tensor<8xf32>
    %17 = stablehlo.broadcast_in_dim %16, dims = [0] : (tensor<8xf32>) -> tensor<8x1xf32>
    %cst_3 = stablehlo.constant dense<1.270000e+02> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<8x1xf32>
    %19 = stablehlo.divide %17, %18 : tensor<8x1xf32>
    %20 = stablehlo.broadcast_in_dim %19, dims = [0, 1] : (tensor<8x1xf32>) -> tensor<8x512xf32>
    %21 = stablehlo.divide %14, %20 : tensor<8x512xf32>
    %22 = stablehlo.convert %21 : (tensor<8x512xf32>) -> tensor<8x512xi8>
    return %22, %19 : tensor<8x512xi8>, tensor<8x1xf32>
  }
}
