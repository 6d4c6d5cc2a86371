// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-preprocessing-transform-spec-filename=%S/spec.mlir -o /dev/null
module {
  func.func @f(%arg0: f32) -> tensor<f32> {
    %0 = tensor.empty() : tensor<f32>
    %1 = linalg.fill ins(%arg0 : f32) outs(%0 : tensor<f32>) -> tensor<f32>
    return %1 : tensor<f32>
  }
}
