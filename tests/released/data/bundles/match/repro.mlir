// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 '--iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch))' -o /dev/null
module {
  func.func @f(%arg0: tensor<?xf32>) -> tensor<?xf32> {
    %0 = arith.mulf %arg0, %arg0 : tensor<?xf32>
    return %0 : tensor<?xf32>
  }
}
