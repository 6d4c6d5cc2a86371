version: 1
base: [--iree-hal-target-device=hip, --iree-rocm-target=gfx942, --compile-to=stream]
sets:
  forced:
    - --iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch))
  default: []
expect:
  - inputs: padded_conv*
    dispatches: 1
  - inputs: [layer_norm*]
    sets: [default]
    max_dispatches: 3
