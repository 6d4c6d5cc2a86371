module {
  func.func @main(%arg0: !torch.vtensor<[1,4,20],f32>, %arg1: !torch.vtensor<[6,4,5],f32>) -> !torch.vtensor<[1,6,20],f32> {
    %int2 = torch.constant.int 2
    %int2_0 = torch.constant.int 2
    %0 = torch.prim.ListConstruct %int2, %int2_0 : (!torch.int, !torch.int) -> !torch.list<int>
    %str = torch.constant.str "replicate"
    %none = torch.constant.none
    %1 = torch.aten.pad %arg0, %0, %str, %none : !torch.vtensor<[1,4,20],f32>, !torch.list<int>, !torch.str, !torch.none -> !torch.vtensor<[1,4,24],f32>
    %none_1 = torch.constant.none
    %int1 = torch.constant.int 1
    %2 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %int0 = torch.constant.int 0
    %3 = torch.prim.ListConstruct %int0 : (!torch.int) -> !torch.list<int>
    %int1_2 = torch.constant.int 1
    %4 = torch.prim.ListConstruct %int1_2 : (!torch.int) -> !torch.list<int>
    %int1_3 = torch.constant.int 1
    %5 = torch.aten.conv1d %1, %arg1, %none_1, %2, %3, %4, %int1_3 : !torch.vtensor<[1,4,24],f32>, !torch.vtensor<[6,4,5],f32>, !torch.none, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.int -> !torch.vtensor<[1,6,20],f32>
    %float1.000000e-02 = torch.constant.float 1.000000e-02
    %6 = torch.aten.leaky_relu %5, %float1.000000e-02 : !torch.vtensor<[1,6,20],f32>, !torch.float -> !torch.vtensor<[1,6,20],f32>
    return %6 : !torch.vtensor<[1,6,20],f32>
  }
}
