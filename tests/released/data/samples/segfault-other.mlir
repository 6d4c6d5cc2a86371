// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3
// A quantized keyword spotter takes the softmax of its int32 logits before it dequantizes them.
// The op verifies, and decomposing it segfaults.
#each = affine_map<(clip, word) -> (clip, word)>
#word = affine_map<(clip, word) -> (word)>
#clip = affine_map<(clip, word) -> (clip)>
func.func @spot(%features: tensor<5x120xi8>, %weights: tensor<120x35xi8>, %bias: tensor<35xi32>, %enabled: tensor<35xi8>) -> (tensor<5x35xf32>, tensor<5xf32>) {
  %zero = arith.constant 0 : i32
  %off = arith.constant 0 : i8
  %shift = arith.constant 7 : i32
  %half = arith.constant 64 : i32
  %muted = arith.constant -32768 : i32
  %step = arith.constant 3.90625e-03 : f32
  %silence = arith.constant 0.0 : f32
  %per_word = tensor.empty() : tensor<5x35xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%per_word : tensor<5x35xi32>) -> tensor<5x35xi32>
  %dots = linalg.matmul ins(%features, %weights : tensor<5x120xi8>, tensor<120x35xi8>) outs(%zeros : tensor<5x35xi32>) -> tensor<5x35xi32>
  %logits = linalg.generic {indexing_maps = [#each, #word, #word, #each], iterator_types = ["parallel", "parallel"]} ins(%dots, %bias, %enabled : tensor<5x35xi32>, tensor<35xi32>, tensor<35xi8>) outs(%per_word : tensor<5x35xi32>) {
  ^bb0(%dot: i32, %b: i32, %switch: i8, %out: i32):
    %biased = arith.addi %dot, %b : i32
    %rounded = arith.addi %biased, %half : i32
    %rescaled = arith.shrsi %rounded, %shift : i32
    %listening = arith.cmpi ne, %switch, %off : i8
    %logit = arith.select %listening, %rescaled, %muted : i32
    linalg.yield %logit : i32
  } -> tensor<5x35xi32>
  %shares = linalg.softmax dimension(1) ins(%logits : tensor<5x35xi32>) outs(%per_word : tensor<5x35xi32>) -> tensor<5x35xi32>
  %reals = tensor.empty() : tensor<5x35xf32>
  %probabilities = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%shares : tensor<5x35xi32>) outs(%reals : tensor<5x35xf32>) {
  ^bb0(%share: i32, %out: f32):
    %real = arith.sitofp %share : i32 to f32
    %probability = arith.mulf %real, %step : f32
    linalg.yield %probability : f32
  } -> tensor<5x35xf32>
  %per_clip = tensor.empty() : tensor<5xf32>
  %lowest = linalg.fill ins(%silence : f32) outs(%per_clip : tensor<5xf32>) -> tensor<5xf32>
  %confidence = linalg.generic {indexing_maps = [#each, #clip], iterator_types = ["parallel", "reduction"]} ins(%probabilities : tensor<5x35xf32>) outs(%lowest : tensor<5xf32>) {
  ^bb0(%probability: f32, %best: f32):
    %higher = arith.maximumf %probability, %best : f32
    linalg.yield %higher : f32
  } -> tensor<5xf32>
  return %probabilities, %confidence : tensor<5x35xf32>, tensor<5xf32>
}
