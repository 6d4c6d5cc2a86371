module {
  func.func @main(%arg0: !torch.vtensor<[2,?,24],f32>, %arg1: !torch.vtensor<[2,?],f32>) -> !torch.vtensor<[2,24],f32> {
    %int2 = torch.constant.int 2
    %0 = torch.aten.unsqueeze %arg1, %int2 : !torch.vtensor<[2,?],f32>, !torch.int -> !torch.vtensor<[2,?,1],f32>
    %1 = torch.aten.mul.Tensor %arg0, %0 : !torch.vtensor<[2,?,24],f32>, !torch.vtensor<[2,?,1],f32> -> !torch.vtensor<[2,?,24],f32>
    %int1 = torch.constant.int 1
    %2 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %false = torch.constant.bool false
    %none = torch.constant.none
    %3 = torch.aten.sum.dim_IntList %1, %2, %false, %none : !torch.vtensor<[2,?,24],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[2,24],f32>
    %int1_0 = torch.constant.int 1
    %4 = torch.prim.ListConstruct %int1_0 : (!torch.int) -> !torch.list<int>
    %true = torch.constant.bool true
    %none_1 = torch.constant.none
    %5 = torch.aten.sum.dim_IntList %arg1, %4, %true, %none_1 : !torch.vtensor<[2,?],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[2,1],f32>
    %6 = torch.aten.div.Tensor %3, %5 : !torch.vtensor<[2,24],f32>, !torch.vtensor<[2,1],f32> -> !torch.vtensor<[2,24],f32>
    %float2.000000e00 = torch.constant.float 2.000000e+00
    %int1_2 = torch.constant.int 1
    %7 = torch.prim.ListConstruct %int1_2 : (!torch.int) -> !torch.list<int>
    %true_3 = torch.constant.bool true
    %none_4 = torch.constant.none
    %8 = torch.aten.linalg_vector_norm %6, %float2.000000e00, %7, %true_3, %none_4 : !torch.vtensor<[2,24],f32>, !torch.float, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[2,1],f32>
    %float9.999990e-13 = torch.constant.float 9.9999999999999998E-13
    %9 = torch.aten.clamp_min %8, %float9.999990e-13 : !torch.vtensor<[2,1],f32>, !torch.float -> !torch.vtensor<[2,1],f32>
    %10 = torch.aten.expand_as %9, %6 : !torch.vtensor<[2,1],f32>, !torch.vtensor<[2,24],f32> -> !torch.vtensor<[2,24],f32>
    %11 = torch.aten.div.Tensor %6, %10 : !torch.vtensor<[2,24],f32>, !torch.vtensor<[2,24],f32> -> !torch.vtensor<[2,24],f32>
    return %11 : !torch.vtensor<[2,24],f32>
  }
}
