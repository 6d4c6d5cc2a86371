module {
  func.func @main(%arg0: !torch.vtensor<[1,3,8,8],f32>, %arg1: !torch.vtensor<[1,8,8,2],f32>) -> !torch.vtensor<[],f32> {
    %0 = torch.aten.tanh %arg1 : !torch.vtensor<[1,8,8,2],f32> -> !torch.vtensor<[1,8,8,2],f32>
    %int0 = torch.constant.int 0
    %int0_0 = torch.constant.int 0
    %false = torch.constant.bool false
    %1 = torch.aten.grid_sampler %arg0, %0, %int0, %int0_0, %false : !torch.vtensor<[1,3,8,8],f32>, !torch.vtensor<[1,8,8,2],f32>, !torch.int, !torch.int, !torch.bool -> !torch.vtensor<[1,3,8,8],f32>
    %int1 = torch.constant.int 1
    %2 = torch.aten.sub.Tensor %1, %arg0, %int1 : !torch.vtensor<[1,3,8,8],f32>, !torch.vtensor<[1,3,8,8],f32>, !torch.int -> !torch.vtensor<[1,3,8,8],f32>
    %3 = torch.aten.abs %2 : !torch.vtensor<[1,3,8,8],f32> -> !torch.vtensor<[1,3,8,8],f32>
    %none = torch.constant.none
    %4 = torch.aten.mean %3, %none : !torch.vtensor<[1,3,8,8],f32>, !torch.none -> !torch.vtensor<[],f32>
    return %4 : !torch.vtensor<[],f32>
  }
}
