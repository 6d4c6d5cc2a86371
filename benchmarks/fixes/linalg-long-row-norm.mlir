func.func @main(%arg0: tensor<3x20001xf32>, %arg1: tensor<20001xf32>) -> (tensor<3x20001xf32>) {
  %c0 = arith.constant 0.000000e+00 : f32
  %0 = tensor.empty() : tensor<3xf32>
  %1 = linalg.fill ins(%c0 : f32) outs(%0 : tensor<3xf32>) -> tensor<3xf32>
  %2 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<3x20001xf32>) outs(%1 : tensor<3xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<3xf32>
  %3 = tensor.empty() : tensor<3x20001xf32>
  %c1 = arith.constant 1.000000e-02 : f32
  %4 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%arg0, %2 : tensor<3x20001xf32>, tensor<3xf32>) outs(%3 : tensor<3x20001xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in1, %c1 : f32
    %t1 = arith.subf %in0, %t0 : f32
    linalg.yield %t1 : f32
  } -> tensor<3x20001xf32>
  %5 = tensor.empty() : tensor<3xf32>
  %6 = linalg.fill ins(%c0 : f32) outs(%5 : tensor<3xf32>) -> tensor<3xf32>
  %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%4 : tensor<3x20001xf32>) outs(%6 : tensor<3xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %in0 : f32
    %t1 = arith.addf %t0, %out0 : f32
    linalg.yield %t1 : f32
  } -> tensor<3xf32>
  %8 = tensor.empty() : tensor<3x20001xf32>
  %c2 = arith.constant 1.000000e-05 : f32
  %9 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%4, %7 : tensor<3x20001xf32>, tensor<3xf32>) outs(%8 : tensor<3x20001xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in1, %c1 : f32
    %t1 = arith.addf %t0, %c2 : f32
    %t2 = math.rsqrt %t1 : f32
    %t3 = arith.mulf %in0, %t2 : f32
    linalg.yield %t3 : f32
  } -> tensor<3x20001xf32>
  %10 = tensor.empty() : tensor<3x20001xf32>
  %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%9, %arg1 : tensor<3x20001xf32>, tensor<20001xf32>) outs(%10 : tensor<3x20001xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<3x20001xf32>
  return %11 : tensor<3x20001xf32>
}
