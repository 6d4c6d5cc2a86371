// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3 -o /dev/null
module {
  func.func @route(%arg0: !torch.vtensor<[1,64],f32>, %arg1: !torch.vtensor<[1,64],f32>, %arg2: !torch.vtensor<[64,160],f32>, %arg3: !torch.vtensor<[64,160],f32>, %arg4: !torch.vtensor<[160,64],f32>) -> (!torch.vtensor<[1,64],f32>, !torch.vtensor<[],f32>) {
    %none = torch.constant.none
    %int0 = torch.constant.int 0
    %int1 = torch.constant.int 1
    %float1.000000e-05 = torch.constant.float 1.000000e-05
    %float6.999990e-01 = torch.constant.float 0.69999999999999996
    %float1.000000e-03 = torch.constant.float 1.000000e-03
    %0 = torch.aten.mul.Tensor %arg0, %arg0 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[1,64],f32> -> !torch.vtensor<[1,64],f32>
    %1 = torch.aten.mean %0, %none : !torch.vtensor<[1,64],f32>, !torch.none -> !torch.vtensor<[],f32>
    %2 = torch.aten.add.Scalar %1, %float1.000000e-05, %int1 : !torch.vtensor<[],f32>, !torch.float, !torch.int -> !torch.vtensor<[],f32>
    %3 = torch.aten.rsqrt %2 : !torch.vtensor<[],f32> -> !torch.vtensor<[],f32>
    %4 = torch.aten.mul.Tensor %arg0, %3 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[],f32> -> !torch.vtensor<[1,64],f32>
    %5 = torch.aten.mul.Tensor %4, %arg1 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[1,64],f32> -> !torch.vtensor<[1,64],f32>
    %6 = torch.aten.sum %5, %none : !torch.vtensor<[1,64],f32>, !torch.none -> !torch.vtensor<[],f32>
    %7 = torch.aten.div.Scalar %6, %float6.999990e-01 : !torch.vtensor<[],f32>, !torch.float -> !torch.vtensor<[],f32>
    %8 = torch.aten.softmax.int %7, %int0, %none : !torch.vtensor<[],f32>, !torch.int, !torch.none -> !torch.vtensor<[],f32>
    %9 = torch.aten.mm %4, %arg2 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[64,160],f32> -> !torch.vtensor<[1,160],f32>
    %10 = torch.aten.mm %4, %arg3 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[64,160],f32> -> !torch.vtensor<[1,160],f32>
    %11 = torch.aten.sigmoid %10 : !torch.vtensor<[1,160],f32> -> !torch.vtensor<[1,160],f32>
    %12 = torch.aten.mul.Tensor %9, %11 : !torch.vtensor<[1,160],f32>, !torch.vtensor<[1,160],f32> -> !torch.vtensor<[1,160],f32>
    %13 = torch.aten.mm %12, %arg4 : !torch.vtensor<[1,160],f32>, !torch.vtensor<[160,64],f32> -> !torch.vtensor<[1,64],f32>
    %14 = torch.aten.mul.Tensor %13, %8 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[],f32> -> !torch.vtensor<[1,64],f32>
    %15 = torch.aten.add.Tensor %arg0, %14, %int1 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[1,64],f32>, !torch.int -> !torch.vtensor<[1,64],f32>
    %16 = torch.aten.mul.Tensor %6, %6 : !torch.vtensor<[],f32>, !torch.vtensor<[],f32> -> !torch.vtensor<[],f32>
    %17 = torch.aten.mul.Scalar %16, %float1.000000e-03 : !torch.vtensor<[],f32>, !torch.float -> !torch.vtensor<[],f32>
    return %15, %17 : !torch.vtensor<[1,64],f32>, !torch.vtensor<[],f32>
  }
}
