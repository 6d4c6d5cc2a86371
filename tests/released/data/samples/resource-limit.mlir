// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3
// A search engine orders documents by score and keeps only their ids. The sorted scores, which
// nothing reads, land on the stack and exceed the CPU back end's limit.
#each = affine_map<(query, document) -> (query, document)>
#document = affine_map<(query, document) -> (document)>
func.func @rank(%matches: tensor<2x20000xf32>, %lengths: tensor<20000xf32>, %deleted: tensor<20000xi8>) -> tensor<2x10xi32> {
  %live = arith.constant 0 : i8
  %saturation = arith.constant 1.2 : f32
  %mean_length = arith.constant 310.0 : f32
  %lowest = arith.constant -1.0 : f32
  %reals = tensor.empty() : tensor<2x20000xf32>
  %scores = linalg.generic {indexing_maps = [#each, #document, #document, #each], iterator_types = ["parallel", "parallel"]} ins(%matches, %lengths, %deleted : tensor<2x20000xf32>, tensor<20000xf32>, tensor<20000xi8>) outs(%reals : tensor<2x20000xf32>) {
  ^bb0(%count: f32, %length: f32, %flag: i8, %out: f32):
    %relative = arith.divf %length, %mean_length : f32
    %damping = arith.mulf %relative, %saturation : f32
    %divisor = arith.addf %count, %damping : f32
    %score = arith.divf %count, %divisor : f32
    %is_live = arith.cmpi eq, %flag, %live : i8
    %kept = arith.select %is_live, %score, %lowest : f32
    linalg.yield %kept : f32
  } -> tensor<2x20000xf32>
  %integers = tensor.empty() : tensor<2x20000xi32>
  %ids = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "parallel"]} outs(%integers : tensor<2x20000xi32>) {
  ^bb0(%out: i32):
    %position = linalg.index 1 : index
    %id = arith.index_cast %position : index to i32
    linalg.yield %id : i32
  } -> tensor<2x20000xi32>
  %sorted_scores, %sorted_ids = iree_linalg_ext.sort dimension(1) ins(%scores, %ids : tensor<2x20000xf32>, tensor<2x20000xi32>) outs(%reals, %integers : tensor<2x20000xf32>, tensor<2x20000xi32>) {
  ^bb0(%left: f32, %right: f32, %left_id: i32, %right_id: i32):
    %better = arith.cmpf ogt, %left, %right : f32
    %tied = arith.cmpf oeq, %left, %right : f32
    %earlier = arith.cmpi slt, %left_id, %right_id : i32
    %wins_tie = arith.andi %tied, %earlier : i1
    %first = arith.ori %better, %wins_tie : i1
    iree_linalg_ext.yield %first : i1
  } -> tensor<2x20000xf32>, tensor<2x20000xi32>
  %page = tensor.extract_slice %sorted_ids[0, 0] [2, 10] [1, 1] : tensor<2x20000xi32> to tensor<2x10xi32>
  return %page : tensor<2x10xi32>
}
