// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-preprocessing-transform-spec-filename=%S/spec.mlir -o /dev/null
// A 3x3 convolution that keeps the size of its image.
func.func @padded_conv_3x3(%image: tensor<2x16x16x32xf16>, %filter: tensor<32x3x3x32xf16>) -> tensor<2x16x16x32xf32> {
  %border = arith.constant 0.0 : f16
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %border : f16
  } : tensor<2x16x16x32xf16> to tensor<2x18x18x32xf16>
  %empty = tensor.empty() : tensor<2x16x16x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x16x16x32xf32>) -> tensor<2x16x16x32xf32>
  %conv = linalg.conv_2d_nhwc_fhwc {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%padded, %filter : tensor<2x18x18x32xf16>, tensor<32x3x3x32xf16>)
      outs(%zeros : tensor<2x16x16x32xf32>) -> tensor<2x16x16x32xf32>
  return %conv : tensor<2x16x16x32xf32>
}
