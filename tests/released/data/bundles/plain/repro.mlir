// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 --iree-dispatch-creation-enable-fuse-horizontal-contractions -o /dev/null
module {
  func.func @f(%arg0: tensor<16x16xf32>, %arg1: tensor<16x1xf32>, %arg2: tensor<1x1xf32>, %arg3: tensor<1x1xf32>) -> (tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>) {
    %0 = linalg.matmul ins(%arg0, %arg1 : tensor<16x16xf32>, tensor<16x1xf32>) outs(%arg1 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %1 = linalg.matmul ins(%arg1, %arg2 : tensor<16x1xf32>, tensor<1x1xf32>) outs(%arg1 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %2 = linalg.matmul ins(%arg1, %arg3 : tensor<16x1xf32>, tensor<1x1xf32>) outs(%arg1 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %3 = linalg.matmul ins(%arg0, %2 : tensor<16x16xf32>, tensor<16x1xf32>) outs(%arg1 : tensor<16x1xf32>) -> tensor<16x1xf32>
    return %1, %3, %0 : tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>
  }
}
