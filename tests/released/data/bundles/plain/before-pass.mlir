// RUN: iree-opt %s '--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-fuse-horizontal-contractions{fusion-limit=3}))' -o /dev/null
module {
  util.func public @f(%arg0: tensor<1x1xf32>, %arg1: tensor<1x1xf32>, %arg2: tensor<16x1xf32>, %arg3: tensor<16x16xf32>) -> (tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>) {
    %0 = linalg.matmul ins(%arg3, %arg2 : tensor<16x16xf32>, tensor<16x1xf32>) outs(%arg2 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %1 = linalg.matmul ins(%arg2, %arg1 : tensor<16x1xf32>, tensor<1x1xf32>) outs(%arg2 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %2 = linalg.matmul ins(%arg2, %arg0 : tensor<16x1xf32>, tensor<1x1xf32>) outs(%arg2 : tensor<16x1xf32>) -> tensor<16x1xf32>
    %3 = linalg.matmul ins(%arg3, %2 : tensor<16x16xf32>, tensor<16x1xf32>) outs(%arg2 : tensor<16x1xf32>) -> tensor<16x1xf32>
    util.return %3, %1, %0 : tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>
  }
}

