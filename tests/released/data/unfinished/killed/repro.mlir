// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3 -o /dev/null
"builtin.module"() ({
  "func.func"() <{function_type = (!torch.vtensor<[8,200,2],f32>, !torch.vtensor<[8,200],f32>) -> !torch.vtensor<[8,8,2],f32>, sym_name = "spatial_features"}> ({
  ^bb0(%arg0: !torch.vtensor<[8,200,2],f32>, %arg1: !torch.vtensor<[8,200],f32>):
    %0 = "torch.constant.int"() <{value = 0 : i64}> : () -> !torch.int
    %1 = "torch.constant.int"() <{value = 1 : i64}> : () -> !torch.int
    %2 = "torch.constant.int"() <{value = 2 : i64}> : () -> !torch.int
    %3 = "torch.constant.int"() <{value = 200 : i64}> : () -> !torch.int
    %4 = "torch.aten.sigmoid"(%arg1) : (!torch.vtensor<[8,200],f32>) -> !torch.vtensor<[8,200],f32>
    %5 = "torch.aten.unsqueeze"(%4, %2) : (!torch.vtensor<[8,200],f32>, !torch.int) -> !torch.vtensor<[8,200,1],f32>
    %6 = "torch.aten.mul.Tensor"(%arg0, %5) : (!torch.vtensor<[8,200,2],f32>, !torch.vtensor<[8,200,1],f32>) -> !torch.vtensor<[8,200,2],f32>
    %7 = "torch.aten.view_as_complex"(%6) : (!torch.vtensor<[8,200,2],f32>) -> !torch.vtensor<[8,200],complex<f32>>
    %8 = "torch.aten.transpose.int"(%7, %0, %1) : (!torch.vtensor<[8,200],complex<f32>>, !torch.int, !torch.int) -> !torch.vtensor<[200,8],complex<f32>>
    %9 = "torch.aten.mm"(%7, %8) : (!torch.vtensor<[8,200],complex<f32>>, !torch.vtensor<[200,8],complex<f32>>) -> !torch.vtensor<[8,8],complex<f32>>
    %10 = "torch.aten.tril"(%9, %0) : (!torch.vtensor<[8,8],complex<f32>>, !torch.int) -> !torch.vtensor<[8,8],complex<f32>>
    %11 = "torch.aten.view_as_real"(%10) : (!torch.vtensor<[8,8],complex<f32>>) -> !torch.vtensor<[8,8,2],f32>
    %12 = "torch.aten.div.Scalar"(%11, %3) : (!torch.vtensor<[8,8,2],f32>, !torch.int) -> !torch.vtensor<[8,8,2],f32>
    "func.return"(%12) : (!torch.vtensor<[8,8,2],f32>) -> ()
  }) : () -> ()
}) : () -> ()
