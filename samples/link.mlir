// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3 --compile-from=executable-sources
// A dispatch adds up the legs of a GPS track in double precision. The embedded linker has no
// `cos` for f64.
hal.executable public @route_length_dispatch_0 {
  hal.executable.variant public @embedded_elf_x86_64 target(<"llvm-cpu", "embedded-elf-x86_64", {cpu = "x86-64-v3", cpu_features = "+avx,+avx2,+bmi,+bmi2,+cmov,+crc32,+cx16,+cx8,+f16c,+fma,+fxsr,+lzcnt,+mmx,+movbe,+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3,+x87,+xsave", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 32 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>) {
    hal.executable.export public @route_length_dispatch_0_reduction_500_f64xf64xf64xf32xf64 ordinal(0) layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) count(%arg0: !hal.device) -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
      hal.return %x, %y, %z : index, index, index
    }
    builtin.module {
      func.func @route_length_dispatch_0_reduction_500_f64xf64xf64xf32xf64() {
        %cst = arith.constant 0.017453292519943295 : f64
        %cst_0 = arith.constant 6371008.7999999998 : f64
        %cst_1 = arith.constant 2.500000e+00 : f64
        %cst_2 = arith.constant 0.000000e+00 : f64
        %c0 = arith.constant 0 : index
        %0 = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) binding(0) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>>
        %1 = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) binding(1) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>>
        %2 = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) binding(2) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>>
        %3 = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) binding(3) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf32>>
        %4 = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>) binding(4) alignment(64) offset(%c0) flags(Indirect) : !iree_tensor_ext.dispatch.tensor<writeonly:tensor<f64>>
        %5 = iree_tensor_ext.dispatch.tensor.load %0, offsets = [0], sizes = [500], strides = [1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>> -> tensor<500xf64>
        %6 = iree_tensor_ext.dispatch.tensor.load %1, offsets = [0], sizes = [500], strides = [1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>> -> tensor<500xf64>
        %7 = iree_tensor_ext.dispatch.tensor.load %2, offsets = [0], sizes = [500], strides = [1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf64>> -> tensor<500xf64>
        %8 = iree_tensor_ext.dispatch.tensor.load %3, offsets = [0], sizes = [500], strides = [1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<500xf32>> -> tensor<500xf32>
        %9 = tensor.empty() : tensor<f64>
        %10 = linalg.fill ins(%cst_2 : f64) outs(%9 : tensor<f64>) -> tensor<f64>
        %11 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} ins(%5, %6, %7, %8 : tensor<500xf64>, tensor<500xf64>, tensor<500xf64>, tensor<500xf32>) outs(%10 : tensor<f64>) {
        ^bb0(%in: f64, %in_3: f64, %in_4: f64, %in_5: f32, %out: f64):
          %12 = arith.mulf %in, %cst : f64
          %13 = math.cos %12 : f64
          %14 = arith.mulf %in_4, %13 : f64
          %15 = arith.mulf %14, %14 : f64
          %16 = math.fma %in_3, %in_3, %15 : f64
          %17 = math.sqrt %16 : f64
          %18 = arith.mulf %17, %cst : f64
          %19 = arith.mulf %18, %cst_0 : f64
          %20 = arith.extf %in_5 : f32 to f64
          %21 = math.absf %20 : f64
          %22 = arith.addf %19, %21 : f64
          %23 = arith.cmpf ogt, %22, %cst_1 : f64
          %24 = arith.select %23, %22, %cst_2 : f64
          %25 = arith.addf %out, %24 : f64
          linalg.yield %25 : f64
        } -> tensor<f64>
        iree_tensor_ext.dispatch.tensor.store %11, %4, offsets = [], sizes = [], strides = [] : tensor<f64> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<f64>>
        return
      }
    }
  }
}
