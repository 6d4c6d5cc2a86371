// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942
// A vector-level int8 similarity kernel carries a dot product, a checksum and a peak through its
// loop. It uses an MFMA shape that gfx90a has and gfx942 lacks, and instruction selection aborts.
#translation = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline workgroup_size = [64, 1, 1] subgroup_size = 64>
stream.executable public @similarity {
  stream.executable.export public @similarity workgroups() -> (index, index, index) {
    %tiles = arith.constant 12 : index
    %one = arith.constant 1 : index
    stream.return %tiles, %one, %one : index, index, index
  }
  builtin.module {
    func.func @similarity(%codes_binding: !stream.binding, %probe_binding: !stream.binding, %scores_binding: !stream.binding, %stats_binding: !stream.binding) attributes {translation_info = #translation} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c16 = arith.constant 16 : index
      %depth = arith.constant 640 : index
      %no_dots = arith.constant dense<0> : vector<4xi32>
      %none = arith.constant 0 : i32
      %step = arith.constant dense<7.8125e-03> : vector<4xf32>
      %codes = stream.binding.subspan %codes_binding[%c0] : !stream.binding -> memref<192x640xi8>
      %probe = stream.binding.subspan %probe_binding[%c0] : !stream.binding -> memref<16x640xi8>
      %scores = stream.binding.subspan %scores_binding[%c0] : !stream.binding -> memref<192x16xf32>
      %stats = stream.binding.subspan %stats_binding[%c0] : !stream.binding -> memref<192x4x2xi32>
      %tile = gpu.block_id x
      %lane = gpu.thread_id x
      %lane_row = arith.remui %lane, %c16 : index
      %lane_group = arith.divui %lane, %c16 : index
      %first_row = arith.muli %tile, %c16 : index
      %row = arith.addi %first_row, %lane_row : index
      %lane_offset = arith.muli %lane_group, %c4 : index
      %dots, %checksum, %peak = scf.for %k = %c0 to %depth step %c16 iter_args(%acc = %no_dots, %sum = %none, %top = %none) -> (vector<4xi32>, i32, i32) {
        %column = arith.addi %k, %lane_offset : index
        %a = vector.load %probe[%lane_row, %column] : memref<16x640xi8>, vector<4xi8>
        %b = vector.load %codes[%row, %column] : memref<192x640xi8>, vector<4xi8>
        %next_acc = amdgpu.mfma 16x16x16 %a * %b + %acc : vector<4xi8>, vector<4xi8>, vector<4xi32>
        %wide = arith.extsi %b : vector<4xi8> to vector<4xi32>
        %next_sum = vector.reduction <add>, %wide, %sum : vector<4xi32> into i32
        %magnitude = math.absi %wide : vector<4xi32>
        %next_top = vector.reduction <maxsi>, %magnitude, %top : vector<4xi32> into i32
        scf.yield %next_acc, %next_sum, %next_top : vector<4xi32>, i32, i32
      }
      %real = arith.sitofp %dots : vector<4xi32> to vector<4xf32>
      %dequantized = arith.mulf %real, %step : vector<4xf32>
      vector.store %dequantized, %scores[%row, %lane_offset] : memref<192x16xf32>, vector<4xf32>
      memref.store %checksum, %stats[%row, %lane_group, %c0] : memref<192x4x2xi32>
      memref.store %peak, %stats[%row, %lane_group, %c1] : memref<192x4x2xi32>
      return
    }
  }
}
func.func @search(%codes: tensor<192x640xi8>, %probe: tensor<16x640xi8>) -> (tensor<192x16xf32>, tensor<192x4x2xi32>) {
  %scores, %stats = flow.dispatch @similarity::@similarity(%codes, %probe) : (tensor<192x640xi8>, tensor<16x640xi8>) -> (tensor<192x16xf32>, tensor<192x4x2xi32>)
  return %scores, %stats : tensor<192x16xf32>, tensor<192x4x2xi32>
}
