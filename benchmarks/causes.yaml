# Failures that one of IREE's own commits fixes, for causes.py. Nothing of IREE is stored here.
#
# The input is part `split_index` (from 0) of the test at `path`, as `commit` added it. It fails on
# the first of the `releases`, and passes on the second. `flags` are those of the test's RUN line.
# Where that pass alone only makes other IR, they are those of a whole compile for the CPU.
#
# `made_by` and `patterns` are model-labelled from the commit's diff, before triage was run on the
# case. An empty list of patterns means that the fix is outside any pattern, and null that the diff
# does not tell. In the order of their hashes, every third commit is held out.
version: 1
cases:
  - commit: "00f4119ca82f936344cc007cea9e0dd0cff52baa"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/Common/test/materialize_encoding_gfx950.mlir
    split_index: 16
    releases: [3.10.0, 3.11.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-codegen-materialize-device-encoding{test-gpu-encoding-resolver=gpu_data_tiling}))"
      - "--iree-gpu-test-target=gfx950"
    made_by: [iree-codegen-materialize-device-encoding]
    patterns: [MaterializeLinalgOp, MaterializeContractionOp]
  - commit: "15ca40ad1c91e243c52f3c016fe488a4ba8059e2"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/collapse_dimensions.mlir
    split_index: 19
    releases: [3.11.0, 3.12.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-collapse-dimensions))"
    made_by: [iree-dispatch-creation-collapse-dimensions]
    patterns: []
  - commit: "18f840ee9cc1f59720233be023a5ca848c0ccbf6"
    group: held-out
    path: compiler/src/iree/compiler/DispatchCreation/test/collapse_dimensions.mlir
    split_index: 19
    releases: [3.3.0, 3.4.0]
    flags:
      - "--iree-hal-target-backends=llvm-cpu"
      - "--iree-llvmcpu-target-cpu=generic"
    made_by: [iree-dispatch-creation-collapse-dimensions]
    patterns: []
  - commit: "1ce2fa259f13e54e4babd2ed236f4ce3298a018a"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/LLVMCPU/test/select_x86_64_lowering_strategy.mlir
    split_index: 63
    releases: [3.10.0, 3.11.0]
    flags:
      - "--pass-pipeline=builtin.module(iree-llvmcpu-select-lowering-strategy)"
    made_by: [iree-llvmcpu-select-lowering-strategy]
    patterns: []
  - commit: "21c1d55103e878bbdd30555c67bb791741451147"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/form_dispatch_regions.mlir
    split_index: 42
    releases: [3.8.0, 3.9.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-form-dispatch-regions{aggressive-fusion=true}))"
    made_by: [iree-dispatch-creation-form-dispatch-regions]
    patterns: []
  - commit: "26f12e835b9eca738c6bb7a4aa1892a5903616b2"
    group: held-out
    path: compiler/src/iree/compiler/Dialect/Stream/Transforms/test/emplace_allocations.mlir
    split_index: 9
    releases: [3.5.0, 3.6.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-stream-emplace-allocations,cse))"
    made_by: [iree-stream-emplace-allocations]
    patterns: []
  - commit: "2a325ba01b4cc603b702a75456aecdc34466170d"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/Common/test/combine_source_layout_transformation.mlir
    split_index: 20
    releases: [3.11.0, 3.12.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-codegen-combine-source-layout-transformation,canonicalize,cse))"
    made_by: [iree-codegen-combine-source-layout-transformation]
    patterns: [FoldConsumerRelayoutIntoMapLoadPattern]
  - commit: "3470dbb17d44ea5f1fedc1f6e9aed25f71551c4d"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/elementwise_op_fusion.mlir
    split_index: 10
    releases: [3.4.0, 3.5.0]
    flags:
      - "--iree-dispatch-creation-elementwise-op-fusion"
    made_by: [iree-dispatch-creation-elementwise-op-fusion]
    patterns: [GatherFusionPattern]
  - commit: "4a46d0cca374ecbba4416ece36cfeaa272328aa6"
    group: held-out
    path: compiler/src/iree/compiler/DispatchCreation/test/split_reduction.mlir
    split_index: 4
    releases: [3.8.0, 3.9.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-split-reduction-ops))"
      - "--iree-dispatch-creation-split-matmul-reduction=4"
    made_by: [iree-dispatch-creation-split-reduction-ops]
    patterns: []
  - commit: "4ba2e341a72b5c9d4e3763c9077f26da89baea33"
    group: tuning
    path: compiler/src/iree/compiler/Dialect/LinalgExt/Transforms/test/reshape_fusion.mlir
    split_index: 11
    releases: [3.6.0, 3.7.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-linalg-ext-test-reshape-fusion, canonicalize, cse, canonicalize))"
    made_by: [iree-linalg-ext-test-reshape-fusion]
    patterns: [FoldWithProducerReshapeByExpansion, FoldWithConsumerReshapeByExpansion]
  - commit: "4d4e97d00f099a21f38eeff26f82a6d9e3643a11"
    group: tuning
    path: compiler/plugins/input/StableHLO/Conversion/Preprocessing/test/stablehlo_to_stablehlo.mlir
    split_index: 19
    releases: [3.11.0, 3.12.0]
    flags:
      - "--iree-stablehlo-to-stablehlo-preprocessing"
    made_by: [iree-stablehlo-to-stablehlo-preprocessing]
    patterns: [FuseWidenOperands]
  - commit: "5d7cc9a3f0b27beedc9e03ce7976832d9ecf2b5c"
    group: held-out
    path: compiler/src/iree/compiler/DispatchCreation/test/form_dispatch_regions.mlir
    split_index: 49
    releases: [3.10.0, 3.11.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-form-dispatch-regions{aggressive-fusion=true}))"
    made_by: [iree-dispatch-creation-form-dispatch-regions]
    patterns: []
  - commit: "6d742a14268ef8163676a1d9dfcd5d23bbb92944"
    group: tuning
    path: compiler/src/iree/compiler/GlobalOptimization/test/propagate_linalg_transpose.mlir
    split_index: 5
    releases: [3.9.0, 3.10.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-global-opt-propagate-linalg-transpose))"
    made_by: [iree-global-opt-propagate-linalg-transpose]
    patterns: [SinkTransposeThroughExtractSlice]
  - commit: "7aa7be5fd3f237f3ef885437f3d1be3f8798dac6"
    group: tuning
    path: compiler/src/iree/compiler/Dialect/Util/Transforms/test/lift_cfg_to_scf.mlir
    split_index: 19
    releases: [3.10.0, 3.11.0]
    flags:
      - "--iree-util-lift-cfg-to-scf"
    made_by: [iree-util-lift-cfg-to-scf]
    patterns: []
  - commit: "9b356caa4f4ac8cd60c7ae0baa6699c893730fed"
    group: held-out
    path: compiler/src/iree/compiler/Codegen/Common/test/eliminate_empty_tensors.mlir
    split_index: 0
    releases: [3.11.0, 3.12.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-eliminate-empty-tensors))"
    made_by: [iree-eliminate-empty-tensors]
    patterns: []
  - commit: "9c12d1dc21c39b1e19032d4e37646fc28ac8abf5"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/collapse_dimensions.mlir
    split_index: 18
    releases: [3.3.0, 3.4.0]
    flags:
      - "--iree-hal-target-backends=llvm-cpu"
      - "--iree-llvmcpu-target-cpu=generic"
    made_by: [iree-dispatch-creation-collapse-dimensions]
    patterns: []
  - commit: "9c77258d5b4cd3dd1b4f533488e7be206a68bcd4"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/Common/GPU/test/gpu_fuse_and_hoist_forall.mlir
    split_index: 20
    releases: [3.6.0, 3.7.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-codegen-gpu-fuse-and-hoist-parallel-loops))"
    made_by: [iree-codegen-gpu-fuse-and-hoist-parallel-loops]
    patterns: [FuseTilableForallConsumers]
  - commit: "a33726400ea0505c5f189abcad37416af5ac2ca1"
    group: held-out
    path: compiler/src/iree/compiler/GlobalOptimization/test/raise_special_ops.mlir
    split_index: 29
    releases: [3.11.0, 3.12.0]
    flags:
      - "--iree-global-opt-raise-special-ops"
      - "--canonicalize"
    made_by: [iree-global-opt-raise-special-ops]
    patterns: [NamedImplicitCastOpConversion]
  - commit: "b2c3e59dc1683d0f79c773c27d54831569c01d9e"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/SPIRV/test/initial_vector_lowering_index_type.mlir
    split_index: 0
    releases: [3.11.0, 3.12.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-spirv-initial-vector-lowering))"
    made_by: [iree-spirv-initial-vector-lowering]
    patterns: null
  - commit: "bc0da667fdc8445b0ea91c281e4e9ab87938fc67"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/Common/GPU/test/gpu_fuse_and_hoist_forall.mlir
    split_index: 16
    releases: [3.4.0, 3.5.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-codegen-gpu-fuse-and-hoist-parallel-loops))"
    made_by: [iree-codegen-gpu-fuse-and-hoist-parallel-loops]
    patterns: [FuseCollapseShapeConsumers]
  - commit: "be510b67a2312bd23c13525826f2e46b7055f29f"
    group: held-out
    path: compiler/src/iree/compiler/Dialect/LinalgExt/Transforms/test/reshape_fusion.mlir
    split_index: 20
    releases: [3.7.0, 3.8.0]
    flags:
      - "--pass-pipeline=builtin.module(util.func(iree-linalg-ext-test-reshape-fusion, cse))"
    made_by: [iree-linalg-ext-test-reshape-fusion]
    patterns: [FoldWithProducerReshapeByExpansion]
  - commit: "c57813097664541c2f348dcd35fc1c43ac38e778"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/LLVMGPU/test/config_complex_matmul.mlir
    split_index: 0
    releases: [3.10.0, 3.11.0]
    flags:
      - "--iree-gpu-test-target=gfx1201"
      - "--pass-pipeline=builtin.module(iree-llvmgpu-select-lowering-strategy)"
    made_by: [iree-llvmgpu-select-lowering-strategy]
    patterns: []
  - commit: "c6aee4a71e3a96a74d48bab81032d2cbaefa32bd"
    group: tuning
    path: compiler/plugins/input/StableHLO/Conversion/Preprocessing/test/canonicalization.mlir
    split_index: 16
    releases: [3.8.0, 3.9.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-stablehlo-canonicalize))"
      - "--allow-unregistered-dialect"
    made_by: [iree-stablehlo-canonicalize]
    patterns: [ReshapeOpCanon]
  - commit: "d097bad562a7e941d5522c58c82f4e0a26907378"
    group: held-out
    path: compiler/src/iree/compiler/DispatchCreation/test/clone_producers_into_dispatch_regions.mlir
    split_index: 19
    releases: [3.11.0, 3.12.0]
    flags:
      - "--iree-hal-target-backends=llvm-cpu"
      - "--iree-llvmcpu-target-cpu=generic"
    made_by: [iree-dispatch-creation-clone-producers-into-dispatch-regions]
    patterns: []
  - commit: "e5c6a3fd46fabceef7332fb7602cfed3e34e2591"
    group: tuning
    path: compiler/src/iree/compiler/Codegen/LLVMCPU/test/check_ir_before_llvm_conversion.mlir
    split_index: 6
    releases: [3.6.0, 3.7.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-llvmcpu-check-ir-before-llvm-conversion))"
    made_by: [iree-llvmcpu-check-ir-before-llvm-conversion]
    patterns: []
  - commit: "e90e2095ed26d9d19a5b7a3da7cbad47b74ee647"
    group: tuning
    path: compiler/src/iree/compiler/Dialect/Stream/Transforms/test/specialize_encodings.mlir
    split_index: 3
    releases: [3.4.0, 3.5.0]
    flags:
      - "--pass-pipeline=builtin.module(iree-stream-specialize-encodings)"
    made_by: [iree-stream-specialize-encodings]
    patterns: []
  - commit: "eeda7ca7980cf4b86884d221503add2a7644f48f"
    group: held-out
    path: compiler/src/iree/compiler/Codegen/Common/test/materialize_encoding_x86_64.mlir
    split_index: 42
    releases: [3.6.0, 3.7.0]
    flags:
      - "--pass-pipeline=builtin.module(func.func(iree-codegen-materialize-device-encoding))"
    made_by: [iree-codegen-materialize-device-encoding]
    patterns: [MaterializeDPSOperation]
  - commit: "f1e92196cc045b5919b360f698bd458a4b3747f4"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/fold_unit_dims.mlir
    split_index: 16
    releases: [3.6.0, 3.7.0]
    flags:
      - "--pass-pipeline=builtin.module(iree-dispatch-creation-fold-unit-extent-dims)"
    made_by: [iree-dispatch-creation-fold-unit-extent-dims]
    patterns: [DropUnitDimsFromCollapseOfExpand]
  - commit: "fc0e5ac4f2ed6b57bf47aa0824a11dc7d061d167"
    group: tuning
    path: compiler/src/iree/compiler/DispatchCreation/test/tensor_pad_to_tensor_insert_slice.mlir
    split_index: 4
    releases: [3.3.0, 3.4.0]
    flags:
      - "--iree-hal-target-backends=llvm-cpu"
      - "--iree-llvmcpu-target-cpu=generic"
    made_by: [iree-dispatch-creation-tensor-pad-to-tensor-insert-slice]
    patterns: [TensorPadOpConversion]
  - commit: "fdcd945a9949a81f14accb2ab4222c880ced009c"
    group: held-out
    path: compiler/src/iree/compiler/Dialect/Stream/Transforms/test/schedule_allocation.mlir
    split_index: 30
    releases: [3.5.0, 3.6.0]
    flags:
      - "--iree-stream-schedule-allocation"
    made_by: [iree-stream-schedule-allocation]
    patterns: []
