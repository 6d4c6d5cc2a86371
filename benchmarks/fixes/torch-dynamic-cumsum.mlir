module {
  func.func @main(%arg0: !torch.vtensor<[2,?],si64>, %arg1: !torch.vtensor<[64,8],f32>) -> !torch.vtensor<[2,?,8],f32> {
    %int1 = torch.constant.int 1
    %none = torch.constant.none
    %0 = torch.aten.cumsum %arg0, %int1, %none : !torch.vtensor<[2,?],si64>, !torch.int, !torch.none -> !torch.vtensor<[2,?],si64>
    %1 = torch.aten.mul.Tensor %0, %arg0 : !torch.vtensor<[2,?],si64>, !torch.vtensor<[2,?],si64> -> !torch.vtensor<[2,?],si64>
    %int-1 = torch.constant.int -1
    %false = torch.constant.bool false
    %false_0 = torch.constant.bool false
    %2 = torch.aten.embedding %arg1, %1, %int-1, %false, %false_0 : !torch.vtensor<[64,8],f32>, !torch.vtensor<[2,?],si64>, !torch.int, !torch.bool, !torch.bool -> !torch.vtensor<[2,?,8],f32>
    return %2 : !torch.vtensor<[2,?,8],f32>
  }
}
