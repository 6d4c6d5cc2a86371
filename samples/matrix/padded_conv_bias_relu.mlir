// A padded 3x3 convolution with a bias and a ReLU after it.
#all = affine_map<(n, h, w, f) -> (n, h, w, f)>
#channel = affine_map<(n, h, w, f) -> (f)>
func.func @padded_conv_bias_relu(%image: tensor<2x16x16x32xf16>, %filter: tensor<64x3x3x32xf16>, %bias: tensor<64xf32>) -> tensor<2x16x16x64xf32> {
  %border = arith.constant 0.0 : f16
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %border : f16
  } : tensor<2x16x16x32xf16> to tensor<2x18x18x32xf16>
  %empty = tensor.empty() : tensor<2x16x16x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x16x16x64xf32>) -> tensor<2x16x16x64xf32>
  %conv = linalg.conv_2d_nhwc_fhwc {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%padded, %filter : tensor<2x18x18x32xf16>, tensor<64x3x3x32xf16>)
      outs(%zeros : tensor<2x16x16x64xf32>) -> tensor<2x16x16x64xf32>
  %relu = linalg.generic {indexing_maps = [#all, #channel, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv, %bias : tensor<2x16x16x64xf32>, tensor<64xf32>) outs(%empty : tensor<2x16x16x64xf32>) {
  ^bb0(%x: f32, %b: f32, %unused: f32):
    %shifted = arith.addf %x, %b : f32
    %clamped = arith.maximumf %shifted, %zero : f32
    linalg.yield %clamped : f32
  } -> tensor<2x16x16x64xf32>
  return %relu : tensor<2x16x16x64xf32>
}
