# Flags that `triage bisect --workarounds` tries, best first. docs/bisect.md describes the keys.
# An entry is skipped for a compiler whose --help-hidden lacks one of its flags.
# Flags that become part of the target's description have `first_phase: input`.
version: 1
workarounds:
  # Optimization levels, either way.
  - flags: [--iree-opt-level=O0]
    note: Turns the optional optimizations off.
    kinds: [dominance, crash]
    first_phase: global-optimization
    phase: dispatch-creation
  - flags: [--iree-opt-level=O1]
    note: Keeps only the mildest optimizations.
    first_phase: global-optimization
    phase: dispatch-creation
  - flags: [--iree-opt-level=O3]
    note: Fuses more, so that different dispatches are formed.
    kinds: [dispatch-count]
    first_phase: global-optimization
    phase: dispatch-creation

  # What is fused into a dispatch.
  - flags: [--iree-dispatch-creation-enable-aggressive-fusion=false]
    note: Fuses less, which can cost speed.
    kinds: [dominance, distribution, resource-limit]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-dispatch-creation-fuse-multi-use=false]
    note: Does not fuse an op that has several users.
    kinds: [dominance, distribution, legalization]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-dispatch-creation-enable-aggressive-fusion]
    note: Fuses more, so that different dispatches are formed.
    kinds: [dispatch-count]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-dispatch-creation-element-wise-fuse-multi-reduction=false]
    note: Keeps element-wise ops out of reductions over several dimensions.
    kinds: [distribution]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-dispatch-creation-enable-split-reduction]
    note: Splits long reductions, which changes floating-point rounding.
    kinds: [resource-limit, hang]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops]
    note: Fuses padding into the op that reads it.
    kinds: [dispatch-count]
    first_phase: dispatch-creation
    phase: dispatch-creation
  - flags: [--iree-opt-data-tiling=false]
    note: Leaves matmul operands in their layout. Older releases tile them by default.
    targets: [llvm-cpu]
    kinds: [resource-limit]
    first_phase: global-optimization
    phase: dispatch-creation
  - flags: [--iree-opt-data-tiling]
    note: Packs matmul operands, which takes another code path.
    targets: [llvm-cpu]
    first_phase: global-optimization
    phase: dispatch-creation

  # Whole-program rewrites.
  - flags: [--iree-global-opt-propagate-transposes=false]
    note: Leaves transposes where they are.
    first_phase: global-optimization
    phase: global-optimization
  - flags: [--iree-opt-generalize-matmul=false]
    note: Keeps matmuls as named ops.
    first_phase: global-optimization
    phase: global-optimization
  - flags: [--iree-opt-const-eval=false]
    note: Computes constants when the module loads, not in a nested compile.
    kinds: [hang, out-of-memory]
    first_phase: global-optimization
    phase: global-optimization
  - flags: [--iree-opt-const-expr-hoisting=false]
    note: Computes constant expressions on every call.
    kinds: [out-of-memory]
    first_phase: global-optimization
    phase: dispatch-creation
  - flags: [--iree-global-opt-use-im2col-for-convs]
    note: Turns convolutions into matmuls, which takes more memory.
    first_phase: global-optimization
    phase: global-optimization

  # GPU code generation.
  - flags: [--iree-codegen-llvmgpu-use-vector-distribution=false]
    note: Avoids the vector distribution pipeline, which can cost much speed.
    targets: [rocm, cuda]
    kinds: [distribution, resource-limit]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-codegen-llvmgpu-use-reduction-vector-distribution=false]
    note: Compiles reductions with a simpler, slower pipeline.
    targets: [rocm, cuda]
    kinds: [distribution, llvm-backend, hang, legalization]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-codegen-llvmgpu-use-tile-and-fuse-matmul=false]
    note: Compiles matmuls with another pipeline.
    targets: [rocm, cuda]
    kinds: [resource-limit]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-codegen-llvmgpu-use-igemm=false]
    note: Does not compile convolutions as implicit matmuls.
    targets: [rocm, cuda]
    kinds: [verifier]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-codegen-llvmgpu-igemm-pad-convolution=false]
    note: Does not pad convolutions to the matrix instruction's size.
    targets: [rocm, cuda]
    kinds: [verifier]
    first_phase: executable-targets
    phase: executable-targets
  - flags:
      - --iree-codegen-llvmgpu-use-vector-distribution=false
      - --iree-codegen-llvmgpu-use-reduction-vector-distribution=false
      - --iree-codegen-llvmgpu-use-tile-and-fuse-matmul=false
      - --iree-codegen-llvmgpu-use-igemm=false
    note: Falls back to the plainest GPU pipelines, which can cost much speed.
    targets: [rocm, cuda]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-llvmgpu-prefetch-num-stages=0]
    note: Does not prefetch into shared memory.
    targets: [rocm, cuda]
    kinds: [resource-limit]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-llvmgpu-enable-shared-memory-reuse]
    note: Lets buffers take turns in shared memory.
    targets: [rocm, cuda]
    kinds: [resource-limit]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-llvmgpu-use-direct-load=false]
    note: Loads into shared memory through registers.
    targets: [rocm]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-llvmgpu-enable-small-float-emulation]
    note: Emulates fp4 and fp8 types that the chip lacks.
    targets: [rocm, cuda]
    kinds: [legalization]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-codegen-block-dynamic-dimensions-of-contractions=false]
    note: Does not split dynamic dimensions by their known divisors.
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-rocdl-enable-buffer-instructions=false]
    note: Uses plain pointers in place of buffer instructions.
    targets: [rocm]
    kinds: [llvm-backend]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-rocm-llvm-slp-vec=false]
    note: Turns LLVM's SLP vectorizer off.
    targets: [rocm]
    kinds: [llvm-backend, hang]
    first_phase: hal

  # CPU code generation.
  - flags: [--iree-llvmcpu-link-embedded=false]
    note: Links a system library, which can call libm but loads only on this platform.
    targets: [llvm-cpu]
    kinds: [link]
    first_phase: input
  - flags: [--iree-llvmcpu-enable-ukernels=none]
    note: Does not call microkernels.
    targets: [llvm-cpu]
    kinds: [link]
    first_phase: input
    phase: executable-targets
  - flags: [--iree-llvmcpu-vector-pproc-strategy=none]
    note: Neither peels nor masks loops before vectorization.
    targets: [llvm-cpu]
    kinds: [resource-limit]
    first_phase: executable-configurations
    phase: executable-configurations
  - flags: [--iree-llvmcpu-use-decompose-softmax-fuse=false]
    note: Does not fuse the parts of a softmax.
    targets: [llvm-cpu]
    kinds: [resource-limit]
    first_phase: executable-targets
    phase: executable-targets
  - flags: [--iree-llvmcpu-disable-distribution]
    note: Runs each dispatch on one thread.
    targets: [llvm-cpu]
    kinds: [distribution]
    first_phase: executable-configurations
    phase: executable-configurations

  # These change the precision of the program.
  - flags: [--iree-input-demote-f64-to-f32]
    note: "Changes results: computes f64 as f32."
    kinds: [link, legalization]
    first_phase: input
    phase: input
  - flags: [--iree-input-demote-i64-to-i32]
    note: "Changes results, and the types of arguments: computes i64 as i32."
    kinds: [legalization]
    first_phase: input
    phase: input
  - flags: [--iree-input-promote-bf16-to-f32]
    note: "Changes results, and the types of arguments: computes bf16 as f32."
    kinds: [legalization]
    first_phase: input
    phase: input

  # These only turn a check off, and are never reported as workarounds.
  - flags: [--verify=false]
    note: Skips the verifier. The IR is still invalid, and the module may be wrong.
    disables_check: true
  - flags: [--iree-llvmcpu-fail-on-large-vector=false]
    note: Allows huge vectors, which can make the compile or the code very slow.
    targets: [llvm-cpu]
    first_phase: executable-targets
    phase: executable-targets
    disables_check: true
  - flags: [--iree-llvmcpu-max-allowed-number-of-native-vectors=1048576]
    note: Raises the limit on vector sizes.
    targets: [llvm-cpu]
    first_phase: executable-targets
    phase: executable-targets
    disables_check: true
  - flags: [--iree-llvmcpu-fail-on-out-of-bounds-stack-allocation=false]
    note: Allows stack use with no bound, which can overflow at run time.
    targets: [llvm-cpu]
    first_phase: executable-targets
    phase: executable-targets
    disables_check: true
  - flags: [--iree-llvmcpu-stack-allocation-limit=16777216]
    note: Raises the limit on stack use, which can overflow at run time.
    targets: [llvm-cpu]
    first_phase: input
    disables_check: true
  - flags: [--iree-llvmcpu-check-linalg-vectorization=false]
    note: Allows ops that were not vectorized.
    targets: [llvm-cpu]
    first_phase: executable-targets
    phase: executable-targets
    disables_check: true
  - flags: [--iree-llvmgpu-shared-memory-limit=16777216]
    note: Raises the limit on shared memory. The chip has no more than before.
    targets: [rocm, cuda]
    first_phase: executable-targets
    phase: executable-targets
    disables_check: true
