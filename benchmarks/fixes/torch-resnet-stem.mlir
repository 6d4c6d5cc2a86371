module {
  func.func @main(%arg0: !torch.vtensor<[1,3,33,33],f32>, %arg1: !torch.vtensor<[8,3,7,7],f32>, %arg2: !torch.vtensor<[8],f32>, %arg3: !torch.vtensor<[8],f32>) -> !torch.vtensor<[1,8,9,9],f32> {
    %none = torch.constant.none
    %int2 = torch.constant.int 2
    %int2_0 = torch.constant.int 2
    %0 = torch.prim.ListConstruct %int2, %int2_0 : (!torch.int, !torch.int) -> !torch.list<int>
    %int3 = torch.constant.int 3
    %int3_1 = torch.constant.int 3
    %1 = torch.prim.ListConstruct %int3, %int3_1 : (!torch.int, !torch.int) -> !torch.list<int>
    %int1 = torch.constant.int 1
    %int1_2 = torch.constant.int 1
    %2 = torch.prim.ListConstruct %int1, %int1_2 : (!torch.int, !torch.int) -> !torch.list<int>
    %int1_3 = torch.constant.int 1
    %3 = torch.aten.conv2d %arg0, %arg1, %none, %0, %1, %2, %int1_3 : !torch.vtensor<[1,3,33,33],f32>, !torch.vtensor<[8,3,7,7],f32>, !torch.none, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.int -> !torch.vtensor<[1,8,17,17],f32>
    %none_4 = torch.constant.none
    %none_5 = torch.constant.none
    %false = torch.constant.bool false
    %float1.000000e-01 = torch.constant.float 1.000000e-01
    %float1.000000e-05 = torch.constant.float 1.000000e-05
    %false_6 = torch.constant.bool false
    %4 = torch.aten.batch_norm %3, %none_4, %none_5, %arg2, %arg3, %false, %float1.000000e-01, %float1.000000e-05, %false_6 : !torch.vtensor<[1,8,17,17],f32>, !torch.none, !torch.none, !torch.vtensor<[8],f32>, !torch.vtensor<[8],f32>, !torch.bool, !torch.float, !torch.float, !torch.bool -> !torch.vtensor<[1,8,17,17],f32>
    %5 = torch.aten.relu %4 : !torch.vtensor<[1,8,17,17],f32> -> !torch.vtensor<[1,8,17,17],f32>
    %int3_7 = torch.constant.int 3
    %int3_8 = torch.constant.int 3
    %6 = torch.prim.ListConstruct %int3_7, %int3_8 : (!torch.int, !torch.int) -> !torch.list<int>
    %int2_9 = torch.constant.int 2
    %int2_10 = torch.constant.int 2
    %7 = torch.prim.ListConstruct %int2_9, %int2_10 : (!torch.int, !torch.int) -> !torch.list<int>
    %int1_11 = torch.constant.int 1
    %int1_12 = torch.constant.int 1
    %8 = torch.prim.ListConstruct %int1_11, %int1_12 : (!torch.int, !torch.int) -> !torch.list<int>
    %int1_13 = torch.constant.int 1
    %int1_14 = torch.constant.int 1
    %9 = torch.prim.ListConstruct %int1_13, %int1_14 : (!torch.int, !torch.int) -> !torch.list<int>
    %false_15 = torch.constant.bool false
    %10 = torch.aten.max_pool2d %5, %6, %7, %8, %9, %false_15 : !torch.vtensor<[1,8,17,17],f32>, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.bool -> !torch.vtensor<[1,8,9,9],f32>
    return %10 : !torch.vtensor<[1,8,9,9],f32>
  }
}
