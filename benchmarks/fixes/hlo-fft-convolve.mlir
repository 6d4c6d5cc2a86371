module {
  func.func public @main(%arg0: tensor<3x32xf32>, %arg1: tensor<32xf32>) -> (tensor<3x32xf32>) {
    %0 = call @fft(%arg0) : (tensor<3x32xf32>) -> tensor<3x17xcomplex<f32>>
    %1 = call @fft_0(%arg1) : (tensor<32xf32>) -> tensor<17xcomplex<f32>>
    %2 = stablehlo.broadcast_in_dim %1, dims = [1] : (tensor<17xcomplex<f32>>) -> tensor<1x17xcomplex<f32>>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<1x17xcomplex<f32>>) -> tensor<3x17xcomplex<f32>>
    %4 = stablehlo.multiply %0, %3 : tensor<3x17xcomplex<f32>>
    %5 = call @fft_1(%4) : (tensor<3x17xcomplex<f32>>) -> tensor<3x32xf32>
    return %5 : tensor<3x32xf32>
  }
  func.func private @fft(%arg0: tensor<3x32xf32>) -> tensor<3x17xcomplex<f32>> {
    %0 = stablehlo.fft %arg0, type = RFFT, length = [32] : (tensor<3x32xf32>) -> tensor<3x17xcomplex<f32>>
    return %0 : tensor<3x17xcomplex<f32>>
  }
  func.func private @fft_0(%arg0: tensor<32xf32>) -> tensor<17xcomplex<f32>> {
    %0 = stablehlo.fft %arg0, type = RFFT, length = [32] : (tensor<32xf32>) -> tensor<17xcomplex<f32>>
    return %0 : tensor<17xcomplex<f32>>
  }
  func.func private @fft_1(%arg0: tensor<3x17xcomplex<f32>>) -> tensor<3x32xf32> {
    %0 = stablehlo.fft %arg0, type = IRFFT, length = [32] : (tensor<3x17xcomplex<f32>>) -> tensor<3x32xf32>
    return %0 : tensor<3x32xf32>
  }
}
