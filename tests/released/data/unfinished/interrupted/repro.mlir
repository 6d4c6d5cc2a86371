// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3 -o /dev/null
module {
  func.func @spatial_features(%arg0: !torch.vtensor<[8,200,2],f32>, %arg1: !torch.vtensor<[8,200],f32>) -> !torch.vtensor<[8,8],complex<f32>> {
    %int0 = torch.constant.int 0
    %int1 = torch.constant.int 1
    %int2 = torch.constant.int 2
    %0 = torch.aten.sigmoid %arg1 : !torch.vtensor<[8,200],f32> -> !torch.vtensor<[8,200],f32>
    %1 = torch.aten.unsqueeze %0, %int2 : !torch.vtensor<[8,200],f32>, !torch.int -> !torch.vtensor<[8,200,1],f32>
    %2 = torch.aten.mul.Tensor %arg0, %1 : !torch.vtensor<[8,200,2],f32>, !torch.vtensor<[8,200,1],f32> -> !torch.vtensor<[8,200,2],f32>
    %3 = torch.aten.view_as_complex %2 : !torch.vtensor<[8,200,2],f32> -> !torch.vtensor<[8,200],complex<f32>>
    %4 = torch.aten.transpose.int %3, %int0, %int1 : !torch.vtensor<[8,200],complex<f32>>, !torch.int, !torch.int -> !torch.vtensor<[200,8],complex<f32>>
    %5 = torch.aten.mm %3, %4 : !torch.vtensor<[8,200],complex<f32>>, !torch.vtensor<[200,8],complex<f32>> -> !torch.vtensor<[8,8],complex<f32>>
    %6 = torch.aten.tril %5, %int0 : !torch.vtensor<[8,8],complex<f32>>, !torch.int -> !torch.vtensor<[8,8],complex<f32>>
    return %6 : !torch.vtensor<[8,8],complex<f32>>
  }
}
