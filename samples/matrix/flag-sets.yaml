# A kernel library forces each kernel into one dispatch, and would like to stop.
# Do padded convolutions still fuse, and do layer norms still compile?
version: 1
base: [--iree-hal-target-device=hip, --iree-rocm-target=gfx942]
sets:
  forced:
    - --iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch))
  default: []
  fused:
    - --iree-opt-level=O3
    - --iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops
expect:
  - inputs: padded_conv*
    dispatches: 1
  - inputs: layer_norm*
    sets: [forced, fused]
    max_dispatches: 1
