# The corpus of fix_check.py: programs that one IREE release fails and a later one compiles.
# Under each bug, `match` is a pattern of the failure, and `fixed_in` is the first release after
# `fails_on` that compiles the input with no error. Bugs are model-labelled: the cases of one share
# a pass, a message and a fixing release. The hash of its label decides a bug's split, so never
# rename one. The Torch and StableHLO inputs are our own small programs, as PyTorch and JAX export
# them. Whoever tunes the reducer stops reading at `held-out`.
version: 1

flags:
  avx2: --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3
  avx512-O3: --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v4 --iree-opt-level=O3
  cuda: --iree-hal-target-device=cuda --iree-cuda-target=sm_80
  cuda-O3: --iree-hal-target-device=cuda --iree-cuda-target=sm_80 --iree-opt-level=O3
  vmvx: --iree-hal-target-backends=vmvx
  vulkan: --iree-hal-target-backends=vulkan-spirv
  zen4-O2-tiled: --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=znver4 --iree-opt-level=O2 --iree-opt-data-tiling
  zen4-O3: --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=znver4 --iree-opt-level=O3

tuning:
  cpu-dynamic-softmax-large-vectors:
    match: "large vector sizes"
    fixed_in: 3.7.0
    cases:
      - {input: torch-causal-mask-scores, flags: avx512-O3, fails_on: 3.4.0}
      - {input: torch-dynamic-kv-append, flags: avx512-O3, fails_on: 3.6.0}
      - {input: linalg-long-row-norm, flags: zen4-O3, fails_on: 3.6.0}
      - {input: torch-dynamic-mean-pool, flags: avx512-O3, fails_on: 3.4.0}
  cpu-experts-distribution:
    match: "restricted to workgroup distributed contexts"
    fixed_in: 3.7.0
    cases:
      - {input: hlo-expert-dispatch, flags: zen4-O3, fails_on: 3.6.0}
  cpu-fused-reduction-distribution:
    match: "restricted to workgroup distributed contexts"
    fixed_in: 3.8.0
    cases:
      - {input: hlo-dense-backward, flags: avx512-O3, fails_on: 3.4.0}
      - {input: hlo-group-norm-silu, flags: avx512-O3, fails_on: 3.4.0}
      - {input: hlo-rms-norm-quantize, flags: avx512-O3, fails_on: 3.4.0}
      - {input: hlo-sinkhorn-loop, flags: avx512-O3, fails_on: 3.4.0}
  cuda-attention-no-config:
    match: "failed to run translation"
    fixed_in: 3.11.0
    cases:
      - {input: torch-gqa-prefill, flags: cuda, fails_on: 3.1.0}
      - {input: torch-masked-attention, flags: cuda, fails_on: 3.1.0}
      - {input: torch-masked-attention, flags: cuda-O3, fails_on: 3.10.0}
  cuda-dynamic-reduction-small-vector:
    match: "SmallVector unable to grow"
    fixed_in: 3.8.0
    cases:
      - {input: torch-dynamic-mean-pool, flags: cuda-O3, fails_on: 3.7.0}
  cuda-grid-sample-layout:
    match: "does not match the layout"
    fixed_in: 3.11.0
    cases:
      - {input: torch-grid-warp, flags: cuda-O3, fails_on: 3.10.0}
  cuda-group-norm-distribution:
    match: "failed to distribute"
    fixed_in: 3.12.0
    cases:
      - {input: hlo-group-norm-silu, flags: cuda-O3, fails_on: 3.11.0}
  cuda-sort-bufferization:
    match: "failed to bufferize op"
    fixed_in: 3.14.0
    cases:
      - {input: hlo-argsort-rank, flags: cuda, fails_on: 3.4.0}
  grouped-transposed-conv-shape:
    match: "are cast incompatible"
    fixed_in: 3.3.0
    cases:
      - {input: onnx-grouped-deconv, flags: avx2, fails_on: 3.0.0}
  onnx-average-pool-auto-pad:
    match: "failed to legalize operation 'torch.operator'"
    fixed_in: 3.7.0
    cases:
      - {input: onnx-same-pad-pool, flags: avx2, fails_on: 3.0.0}
  onnx-per-channel-quantization:
    match: "failed to legalize operation 'torch.operator'"
    fixed_in: 3.4.0
    cases:
      - {input: onnx-per-channel-dequant, flags: avx2, fails_on: 3.0.0}
  onnx-stft-no-lowering:
    match: "failed to legalize operation"
    fixed_in: 3.4.0
    cases:
      - {input: onnx-stft-power, flags: avx2, fails_on: 3.0.0}
  replicate-pad-concat-size:
    match: "static concatenation size mismatch"
    fixed_in: 3.7.0
    cases:
      - {input: onnx-instance-norm, flags: avx2, fails_on: 3.0.0}
  scatter-batch-expand-rank:
    match: "expected collapsed rank"
    fixed_in: 3.12.0
    cases:
      - {input: hlo-softmax-loss-grad, flags: avx2, fails_on: 3.0.0}
      - {input: hlo-softmax-loss-grad, flags: cuda, fails_on: 3.6.0}
      - {input: hlo-softmax-loss-grad, flags: vulkan, fails_on: 3.11.0}
  scatter-window-indices-rank:
    match: "expected indices to be equal to batch rank"
    fixed_in: 3.12.0
    cases:
      - {input: hlo-stencil-steps, flags: avx512-O3, fails_on: 3.4.0}
      - {input: hlo-stencil-steps, flags: cuda, fails_on: 3.9.0}
      - {input: hlo-stencil-steps, flags: vulkan, fails_on: 3.2.0}
  spirv-float-to-int64:
    match: "failed to legalize operation 'arith.fptosi'"
    fixed_in: 3.4.0
    cases:
      - {input: torch-grid-warp, flags: vulkan, fails_on: 3.2.0}
  spirv-int64-materialization:
    match: "unresolved materialization"
    fixed_in: 3.12.0
    cases:
      - {input: onnx-argmax-one-hot, flags: vulkan, fails_on: 3.5.0}
  spirv-int64-subtraction:
    match: "failed to legalize operation 'arith.subi'"
    fixed_in: 3.2.0
    cases:
      - {input: torch-avg-pool-exclusive, flags: vulkan, fails_on: 3.0.0}
  spirv-population-count:
    match: "failed to legalize operation 'math.ctpop'"
    fixed_in: 3.12.0
    cases:
      - {input: hlo-hash-mask, flags: vulkan, fails_on: 3.2.0}
  spirv-unsigned-bitwidth-emulation:
    match: "bitwidth emulation is not implemented"
    fixed_in: 3.12.0
    cases:
      - {input: onnx-qlinear-conv, flags: vulkan, fails_on: 3.5.0}
  stablehlo-inverse-fft:
    match: "failed to legalize operation 'stablehlo.fft'"
    fixed_in: 3.11.0
    cases:
      - {input: hlo-fft-convolve, flags: avx2, fails_on: 3.0.0}
      - {input: hlo-fft-convolve, flags: cuda, fails_on: 3.9.0}
  stream-schedule-dominance:
    match: "does not dominate this use"
    fixed_in: 3.10.0
    cases:
      - {input: onnx-nms, flags: avx512-O3, fails_on: 3.5.0}
  torch-any-dim-no-lowering:
    match: "failed to legalize operation"
    fixed_in: 3.11.0
    cases:
      - {input: torch-bool-any-pad, flags: zen4-O2-tiled, fails_on: 3.9.0}
      - {input: torch-bool-any-pad, flags: avx2, fails_on: 3.0.0}
  torch-batch-norm-without-affine:
    match: "failed to legalize operation 'torch.aten.batch_norm'"
    fixed_in: 3.12.0
    cases:
      - {input: torch-resnet-stem, flags: avx2, fails_on: 3.0.0}
      - {input: torch-resnet-stem, flags: vulkan, fails_on: 3.2.0}
  torch-chunk-list-unpack:
    match: "failed to legalize operation"
    fixed_in: 3.9.0
    cases:
      - {input: torch-gru-cell, flags: avx2, fails_on: 3.0.0}
      - {input: torch-gru-cell, flags: vulkan, fails_on: 3.8.0}
      - {input: torch-rotary-scores, flags: avx2, fails_on: 3.0.0}
      - {input: torch-rotary-scores, flags: vulkan, fails_on: 3.2.0}

held-out:
  chlo-square-no-lowering:
    match: "failed to legalize operation 'chlo.square'"
    fixed_in: 3.8.0
    cases:
      - {input: hlo-batch-stats, flags: avx512-O3, fails_on: 3.4.0}
      - {input: hlo-bf16-norm-dense, flags: avx2, fails_on: 3.6.0}
      - {input: hlo-depthwise-norm, flags: cuda, fails_on: 3.5.0}
  cuda-dynamic-scan-shared-memory:
    match: "bytes of shared memory"
    fixed_in: 3.6.0
    cases:
      - {input: torch-dynamic-cumsum, flags: cuda-O3, fails_on: 3.4.0}
  cuda-unbounded-dynamic-alloc:
    match: "allocation without upper bound"
    fixed_in: 3.12.0
    cases:
      - {input: torch-dynamic-group-norm, flags: cuda-O3, fails_on: 3.9.0}
  dispatch-regions-complex-dominance:
    match: "does not dominate this use"
    fixed_in: 3.8.0
    cases:
      - {input: hlo-complex-mix, flags: avx512-O3, fails_on: 3.4.0}
  dispatch-regions-experts-dominance:
    match: "does not dominate this use"
    fixed_in: 3.7.0
    cases:
      - {input: hlo-expert-dispatch, flags: zen4-O3, fails_on: 3.5.0}
  dispatch-regions-gather-dominance:
    match: "does not dominate this use"
    fixed_in: 3.6.0
    cases:
      - {input: onnx-argmax-one-hot, flags: avx512-O3, fails_on: 3.5.0}
  multi-use-fusion-dominance:
    match: "does not dominate this use"
    fixed_in: 3.3.0
    cases:
      - {input: hlo-argsort-rank, flags: avx2, fails_on: 3.2.0}
  onnx-nms-concat-rank:
    match: "rank of concatenated inputs must match"
    fixed_in: 3.1.0
    cases:
      - {input: onnx-nms, flags: avx2, fails_on: 3.0.0}
  stream-dispatch-tensor-operand:
    match: "must be variadic of resource"
    fixed_in: 3.5.0
    cases:
      - {input: hlo-segment-mean, flags: avx512-O3, fails_on: 3.4.0}
  torch-nonzero-no-lowering:
    match: "failed to legalize operation"
    fixed_in: 3.2.0
    cases:
      - {input: onnx-nonzero-select, flags: avx2, fails_on: 3.0.0}
  torch-replicate-pad-1d:
    match: "failed to legalize operation"
    fixed_in: 3.7.0
    cases:
      - {input: torch-replicate-conv1d, flags: avx2, fails_on: 3.0.0}
      - {input: torch-replicate-conv1d, flags: cuda, fails_on: 3.2.0}
      - {input: torch-replicate-conv1d, flags: vulkan, fails_on: 3.6.0}
  vmvx-int64-abs:
    match: "failed to legalize operation 'math.absi'"
    fixed_in: 3.12.0
    cases:
      - {input: onnx-argmax-one-hot, flags: vmvx, fails_on: 3.11.0}
      - {input: torch-alibi-bias, flags: vmvx, fails_on: 3.2.0}
  vmvx-int64-to-float:
    match: "failed to legalize operation 'arith.sitofp'"
    fixed_in: 3.1.0
    cases:
      - {input: onnx-upsample-concat, flags: vmvx, fails_on: 3.0.0}
