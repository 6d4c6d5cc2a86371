// A padded 5x5 convolution that halves the size of its image.
func.func @padded_conv_stride2(%image: tensor<1x32x32x16xf16>, %filter: tensor<32x5x5x16xf16>) -> tensor<1x16x16x32xf32> {
  %border = arith.constant 0.0 : f16
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 2, 2, 0] high[0, 2, 2, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %border : f16
  } : tensor<1x32x32x16xf16> to tensor<1x36x36x16xf16>
  %empty = tensor.empty() : tensor<1x16x16x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16x16x32xf32>) -> tensor<1x16x16x32xf32>
  %conv = linalg.conv_2d_nhwc_fhwc {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
      ins(%padded, %filter : tensor<1x36x36x16xf16>, tensor<32x5x5x16xf16>)
      outs(%zeros : tensor<1x16x16x32xf32>) -> tensor<1x16x16x32xf32>
  return %conv : tensor<1x16x16x32xf32>
}
