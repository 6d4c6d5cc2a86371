// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3 -o /dev/null
module {
  func.func @f(%arg0: !torch.vtensor<[],complex<f32>>) -> !torch.vtensor<[],complex<f32>> {
    %int0 = torch.constant.int 0
    %0 = torch.aten.tril %arg0, %int0 : !torch.vtensor<[],complex<f32>>, !torch.int -> !torch.vtensor<[],complex<f32>>
    return %0 : !torch.vtensor<[],complex<f32>>
  }
}
