module {
  func.func @main(%arg0: !torch.vtensor<[2,3,33,24],f32>, %arg1: !torch.vtensor<[2,3,33,24],f32>, %arg2: !torch.vtensor<[2,3,33,24],f32>, %arg3: !torch.vtensor<[2,3,33,33],f32>) -> !torch.vtensor<[2,3,33,24],f32> {
    %int0 = torch.constant.int 0
    %0 = torch.aten.gt.Scalar %arg3, %int0 : !torch.vtensor<[2,3,33,33],f32>, !torch.int -> !torch.vtensor<[2,3,33,33],i1>
    %float0.000000e00 = torch.constant.float 0.000000e+00
    %false = torch.constant.bool false
    %none = torch.constant.none
    %false_0 = torch.constant.bool false
    %1 = torch.aten.scaled_dot_product_attention %arg0, %arg1, %arg2, %0, %float0.000000e00, %false, %none, %false_0 : !torch.vtensor<[2,3,33,24],f32>, !torch.vtensor<[2,3,33,24],f32>, !torch.vtensor<[2,3,33,24],f32>, !torch.vtensor<[2,3,33,33],i1>, !torch.float, !torch.bool, !torch.none, !torch.bool -> !torch.vtensor<[2,3,33,24],f32>
    %int1 = torch.constant.int 1
    %2 = torch.aten.add.Tensor %1, %arg0, %int1 : !torch.vtensor<[2,3,33,24],f32>, !torch.vtensor<[2,3,33,24],f32>, !torch.int -> !torch.vtensor<[2,3,33,24],f32>
    return %2 : !torch.vtensor<[2,3,33,24],f32>
  }
}
