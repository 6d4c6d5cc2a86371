module {
  func.func @main(%arg0: !torch.vtensor<[?,?,16],f32>) -> !torch.vtensor<[?,?,?],f32> {
    %int1 = torch.constant.int 1
    %0 = torch.aten.size.int %arg0, %int1 : !torch.vtensor<[?,?,16],f32>, !torch.int -> !torch.int
    %int1_0 = torch.constant.int 1
    %int2 = torch.constant.int 2
    %1 = torch.aten.transpose.int %arg0, %int1_0, %int2 : !torch.vtensor<[?,?,16],f32>, !torch.int, !torch.int -> !torch.vtensor<[?,16,?],f32>
    %2 = torch.aten.matmul %arg0, %1 : !torch.vtensor<[?,?,16],f32>, !torch.vtensor<[?,16,?],f32> -> !torch.vtensor<[?,?,?],f32>
    %3 = torch.prim.ListConstruct %0, %0 : (!torch.int, !torch.int) -> !torch.list<int>
    %none = torch.constant.none
    %none_1 = torch.constant.none
    %cpu = torch.constant.device "cpu"
    %false = torch.constant.bool false
    %4 = torch.aten.ones %3, %none, %none_1, %cpu, %false : !torch.list<int>, !torch.none, !torch.none, !torch.Device, !torch.bool -> !torch.vtensor<[?,?],f32>
    %int1_2 = torch.constant.int 1
    %5 = torch.aten.triu %4, %int1_2 : !torch.vtensor<[?,?],f32>, !torch.int -> !torch.vtensor<[?,?],f32>
    %int0 = torch.constant.int 0
    %6 = torch.aten.gt.Scalar %5, %int0 : !torch.vtensor<[?,?],f32>, !torch.int -> !torch.vtensor<[?,?],i1>
    %float-1.000000e09 = torch.constant.float -1.000000e+09
    %7 = torch.aten.masked_fill.Scalar %2, %6, %float-1.000000e09 : !torch.vtensor<[?,?,?],f32>, !torch.vtensor<[?,?],i1>, !torch.float -> !torch.vtensor<[?,?,?],f32>
    %int-1 = torch.constant.int -1
    %none_3 = torch.constant.none
    %8 = torch.aten.softmax.int %7, %int-1, %none_3 : !torch.vtensor<[?,?,?],f32>, !torch.int, !torch.none -> !torch.vtensor<[?,?,?],f32>
    return %8 : !torch.vtensor<[?,?,?],f32>
  }
}
