module {
  func.func @main(%arg0: !torch.vtensor<[?,8,?,?],f32>, %arg1: !torch.vtensor<[8],f32>, %arg2: !torch.vtensor<[8],f32>) -> !torch.vtensor<[?,8,?,?],f32> {
    %int2 = torch.constant.int 2
    %float1.000000e-05 = torch.constant.float 1.000000e-05
    %false = torch.constant.bool false
    %0 = torch.aten.group_norm %arg0, %int2, %arg1, %arg2, %float1.000000e-05, %false : !torch.vtensor<[?,8,?,?],f32>, !torch.int, !torch.vtensor<[8],f32>, !torch.vtensor<[8],f32>, !torch.float, !torch.bool -> !torch.vtensor<[?,8,?,?],f32>
    %1 = torch.aten.silu %0 : !torch.vtensor<[?,8,?,?],f32> -> !torch.vtensor<[?,8,?,?],f32>
    return %1 : !torch.vtensor<[?,8,?,?],f32>
  }
}
