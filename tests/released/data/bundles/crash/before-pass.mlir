// RUN: iree-opt %s '--pass-pipeline=builtin.module(func.func(convert-torch-to-linalg{allow-non-finites=true}))' -o /dev/null
module {
  func.func @f(%arg0: !torch.vtensor<[],complex<f32>>) -> !torch.vtensor<[],complex<f32>> attributes {torch.assume_strict_symbolic_shapes} {
    %int0 = torch.constant.int 0
    %0 = torch.aten.tril %arg0, %int0 : !torch.vtensor<[],complex<f32>>, !torch.int -> !torch.vtensor<[],complex<f32>>
    return %0 : !torch.vtensor<[],complex<f32>>
  }
}
