module {
  func.func public @main(%arg0: tensor<4x8xcomplex<f32>>, %arg1: tensor<8x6xcomplex<f32>>) -> (tensor<6xf32>) {
    %0 = stablehlo.exponential %arg0 : tensor<4x8xcomplex<f32>>
    %1 = stablehlo.real %arg1 : (tensor<8x6xcomplex<f32>>) -> tensor<8x6xf32>
    %2 = stablehlo.imag %arg1 : (tensor<8x6xcomplex<f32>>) -> tensor<8x6xf32>
    %3 = stablehlo.negate %2 : tensor<8x6xf32>
    %4 = stablehlo.complex %1, %3 : tensor<8x6xcomplex<f32>>
    %5 = stablehlo.dot_general %0, %4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x8xcomplex<f32>>, tensor<8x6xcomplex<f32>>) -> tensor<4x6xcomplex<f32>>
    %6 = stablehlo.abs %5 : (tensor<4x6xcomplex<f32>>) -> tensor<4x6xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
    return %7 : tensor<6xf32>
  }
}
