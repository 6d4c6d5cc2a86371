module {
  func.func @main(%arg0: !torch.vtensor<[1,4,9,9],f32>) -> !torch.vtensor<[1,4,5,5],f32> {
    %0 = torch.aten.abs %arg0 : !torch.vtensor<[1,4,9,9],f32> -> !torch.vtensor<[1,4,9,9],f32>
    %int3 = torch.constant.int 3
    %int3_0 = torch.constant.int 3
    %1 = torch.prim.ListConstruct %int3, %int3_0 : (!torch.int, !torch.int) -> !torch.list<int>
    %int2 = torch.constant.int 2
    %int2_1 = torch.constant.int 2
    %2 = torch.prim.ListConstruct %int2, %int2_1 : (!torch.int, !torch.int) -> !torch.list<int>
    %int1 = torch.constant.int 1
    %int1_2 = torch.constant.int 1
    %3 = torch.prim.ListConstruct %int1, %int1_2 : (!torch.int, !torch.int) -> !torch.list<int>
    %true = torch.constant.bool true
    %false = torch.constant.bool false
    %none = torch.constant.none
    %4 = torch.aten.avg_pool2d %0, %1, %2, %3, %true, %false, %none : !torch.vtensor<[1,4,9,9],f32>, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.bool, !torch.bool, !torch.none -> !torch.vtensor<[1,4,5,5],f32>
    %int1_3 = torch.constant.int 1
    %int1_4 = torch.constant.int 1
    %5 = torch.aten.add.Scalar %4, %int1_3, %int1_4 : !torch.vtensor<[1,4,5,5],f32>, !torch.int, !torch.int -> !torch.vtensor<[1,4,5,5],f32>
    return %5 : !torch.vtensor<[1,4,5,5],f32>
  }
}
