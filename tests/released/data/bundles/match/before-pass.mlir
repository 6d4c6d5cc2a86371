// RUN: iree-opt %s '--pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch-for-function))' -o /dev/null
module {
  util.func public @f(%arg0: !hal.buffer_view) -> !hal.buffer_view {
    %c0 = arith.constant 0 : index
    %0 = hal.buffer_view.dim<%arg0 : !hal.buffer_view>[0] : index
    %1 = hal.tensor.import %arg0 "input0" : !hal.buffer_view -> tensor<?xf32>{%0}
    %2 = arith.mulf %1, %1 : tensor<?xf32>
    %dim = tensor.dim %2, %c0 : tensor<?xf32>
    %3 = hal.tensor.export %2 "output0" : tensor<?xf32>{%dim} -> !hal.buffer_view
    util.return %3 : !hal.buffer_view
  }
}

