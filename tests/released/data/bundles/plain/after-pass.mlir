#executable_target_rocm_hsaco_fb = #hal.executable.target<"rocm", "rocm-hsaco-fb", {abi = "hip", iree.encoding.resolver = #iree_gpu.gpu_encoding_resolver<>, iree_codegen.default_tuning_spec = #rocm.builtin.tuning_module<"iree_default_tuning_spec_gfx942.mlir">, iree_codegen.target_info = #iree_gpu.target<arch = "gfx942", features = "", wgp = <compute = fp64|fp32|fp16|int64|int32|int16|int8, storage = b64|b32|b16|b8, subgroup = shuffle|arithmetic, dot = dp4xi8toi32, mma = [<MFMA_F32_16x16x16_BF16>, <MFMA_F32_32x32x8_BF16>, <MFMA_F32_16x16x32_F8E5M2FNUZ>, <MFMA_F32_16x16x32_F8E5M2FNUZ_F8E4M3FNUZ>, <MFMA_F32_16x16x32_F8E4M3FNUZ>, <MFMA_F32_16x16x32_F8E4M3FNUZ_F8E5M2FNUZ>, <MFMA_F32_32x32x16_F8E5M2FNUZ>, <MFMA_F32_32x32x16_F8E5M2FNUZ_F8E4M3FNUZ>, <MFMA_F32_32x32x16_F8E4M3FNUZ>, <MFMA_F32_32x32x16_F8E4M3FNUZ_F8E5M2FNUZ>, <MFMA_I32_16x16x32_I8>, <MFMA_I32_32x32x16_I8>, <MFMA_F64_16x16x4_F64>, <MFMA_F32_16x16x4_F32>, <MFMA_F32_16x16x16_F16>, <MFMA_F32_32x32x8_F16>, <MFMA_F32_4x4x4x16B_F16>, <MFMA_F32_16x16x4x4B_F16>, <MFMA_F32_32x32x4x2B_F16>, <MFMA_F32_4x4x4x16B_BF16>, <MFMA_F32_16x16x4x4B_BF16>, <MFMA_F32_32x32x4x2B_BF16>, <MFMA_F32_4x4x1x16B_F32>, <MFMA_F32_16x16x1x4B_F32>, <MFMA_F32_32x32x1x2B_F32>, <MFMA_F64_4x4x4x4B_F64>, <MFMA_I32_4x4x4x16B_I8>, <MFMA_I32_16x16x4x4B_I8>, <MFMA_I32_32x32x4x2B_I8>], subgroup_size_choices = [64], max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536, max_workgroup_counts = [2147483647, 2147483647, 2147483647], max_load_instruction_bits = 128, simds_per_wgp = 4, vgpr_space_bits = 16384, dma_sizes = [32], workgroup_memory_bank_count = 32>>, ukernels = "none"}>
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#device_target_hip = #hal.device.target<"hip", [#executable_target_rocm_hsaco_fb]> : !hal.device
"builtin.module"() ({
  "util.global"() <{initial_value = #device_target_hip, sym_name = "__device_0", sym_visibility = "private", type = !hal.device}> : () -> ()
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view), sym_name = "f"}> ({
  ^bb0(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view, %arg2: !hal.buffer_view, %arg3: !hal.buffer_view):
    %0 = "hal.tensor.import"(%arg0) <{name = "input0", operandSegmentSizes = array<i32: 1, 0, 0, 0>, target_encoding = tensor<16x16xf32>}> : (!hal.buffer_view) -> tensor<16x16xf32>
    %1 = "iree_tensor_ext.compute_barrier.start"(%0) : (tensor<16x16xf32>) -> tensor<16x16xf32>
    %2 = "hal.tensor.import"(%arg1) <{name = "input1", operandSegmentSizes = array<i32: 1, 0, 0, 0>, target_encoding = tensor<16x1xf32>}> : (!hal.buffer_view) -> tensor<16x1xf32>
    %3 = "iree_tensor_ext.compute_barrier.start"(%2) : (tensor<16x1xf32>) -> tensor<16x1xf32>
    %4 = "hal.tensor.import"(%arg2) <{name = "input2", operandSegmentSizes = array<i32: 1, 0, 0, 0>, target_encoding = tensor<1x1xf32>}> : (!hal.buffer_view) -> tensor<1x1xf32>
    %5 = "iree_tensor_ext.compute_barrier.start"(%4) : (tensor<1x1xf32>) -> tensor<1x1xf32>
    %6 = "hal.tensor.import"(%arg3) <{name = "input3", operandSegmentSizes = array<i32: 1, 0, 0, 0>, target_encoding = tensor<1x1xf32>}> : (!hal.buffer_view) -> tensor<1x1xf32>
    %7 = "iree_tensor_ext.compute_barrier.start"(%6) : (tensor<1x1xf32>) -> tensor<1x1xf32>
    %8:2 = "linalg.generic"(%1, %3, %10#1, %3, %3) <{indexing_maps = [#map, #map1, #map1, #map2, #map2], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 3, 2>}> ({
    ^bb0(%arg9: f32, %arg10: f32, %arg11: f32, %arg12: f32, %arg13: f32):
      %20 = "arith.mulf"(%arg9, %arg10) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %21 = "arith.addf"(%arg12, %20) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %22 = "arith.mulf"(%arg9, %arg11) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %23 = "arith.addf"(%arg13, %22) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%21, %23) : (f32, f32) -> ()
    }) : (tensor<16x16xf32>, tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>) -> (tensor<16x1xf32>, tensor<16x1xf32>)
    %9 = "iree_tensor_ext.compute_barrier.end"(%8#0) : (tensor<16x1xf32>) -> tensor<16x1xf32>
    %10:2 = "linalg.generic"(%3, %5, %7, %3, %3) <{indexing_maps = [#map, #map1, #map1, #map2, #map2], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 3, 2>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32, %arg7: f32, %arg8: f32):
      %16 = "arith.mulf"(%arg4, %arg5) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %17 = "arith.addf"(%arg7, %16) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %18 = "arith.mulf"(%arg4, %arg6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %19 = "arith.addf"(%arg8, %18) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%17, %19) : (f32, f32) -> ()
    }) : (tensor<16x1xf32>, tensor<1x1xf32>, tensor<1x1xf32>, tensor<16x1xf32>, tensor<16x1xf32>) -> (tensor<16x1xf32>, tensor<16x1xf32>)
    %11 = "iree_tensor_ext.compute_barrier.end"(%10#0) : (tensor<16x1xf32>) -> tensor<16x1xf32>
    %12 = "iree_tensor_ext.compute_barrier.end"(%8#1) : (tensor<16x1xf32>) -> tensor<16x1xf32>
    %13 = "hal.tensor.export"(%11) <{name = "output0", source_encoding = tensor<16x1xf32>}> : (tensor<16x1xf32>) -> !hal.buffer_view
    %14 = "hal.tensor.export"(%12) <{name = "output1", source_encoding = tensor<16x1xf32>}> : (tensor<16x1xf32>) -> !hal.buffer_view
    %15 = "hal.tensor.export"(%9) <{name = "output2", source_encoding = tensor<16x1xf32>}> : (tensor<16x1xf32>) -> !hal.buffer_view
    "util.return"(%13, %14, %15) : (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> ()
  }) {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @f(%input0: tensor<16x16xf32>, %input1: tensor<16x1xf32>, %input2: tensor<1x1xf32>, %input3: tensor<1x1xf32>) -> (%output0: tensor<16x1xf32>, %output1: tensor<16x1xf32>, %output2: tensor<16x1xf32>)"}} : () -> ()
}) {stream.affinity.default = #hal.device.affinity<@__device_0>} : () -> ()
