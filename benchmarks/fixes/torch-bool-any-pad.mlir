module {
  func.func @main(%arg0: !torch.vtensor<[?,?],si64>) -> (!torch.vtensor<[?],i1>, !torch.vtensor<[?],si64>, !torch.vtensor<[?],si64>) {
    %int2 = torch.constant.int 2
    %0 = torch.aten.eq.Scalar %arg0, %int2 : !torch.vtensor<[?,?],si64>, !torch.int -> !torch.vtensor<[?,?],i1>
    %int1 = torch.constant.int 1
    %false = torch.constant.bool false
    %1 = torch.aten.any.dim %0, %int1, %false : !torch.vtensor<[?,?],i1>, !torch.int, !torch.bool -> !torch.vtensor<[?],i1>
    %int4 = torch.constant.int 4
    %none = torch.constant.none
    %none_0 = torch.constant.none
    %none_1 = torch.constant.none
    %false_2 = torch.constant.bool false
    %none_3 = torch.constant.none
    %2 = torch.aten._to_copy %0, %int4, %none, %none_0, %none_1, %false_2, %none_3 : !torch.vtensor<[?,?],i1>, !torch.int, !torch.none, !torch.none, !torch.none, !torch.bool, !torch.none -> !torch.vtensor<[?,?],si64>
    %int1_4 = torch.constant.int 1
    %int0 = torch.constant.int 0
    %3 = torch.prim.ListConstruct %int1_4, %int0 : (!torch.int, !torch.int) -> !torch.list<int>
    %str = torch.constant.str "constant"
    %none_5 = torch.constant.none
    %4 = torch.aten.pad %2, %3, %str, %none_5 : !torch.vtensor<[?,?],si64>, !torch.list<int>, !torch.str, !torch.none -> !torch.vtensor<[?,?],si64>
    %int1_6 = torch.constant.int 1
    %5 = torch.prim.ListConstruct %int1_6 : (!torch.int) -> !torch.list<int>
    %false_7 = torch.constant.bool false
    %none_8 = torch.constant.none
    %6 = torch.aten.sum.dim_IntList %4, %5, %false_7, %none_8 : !torch.vtensor<[?,?],si64>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[?],si64>
    %int4_9 = torch.constant.int 4
    %none_10 = torch.constant.none
    %none_11 = torch.constant.none
    %none_12 = torch.constant.none
    %false_13 = torch.constant.bool false
    %none_14 = torch.constant.none
    %7 = torch.aten._to_copy %0, %int4_9, %none_10, %none_11, %none_12, %false_13, %none_14 : !torch.vtensor<[?,?],i1>, !torch.int, !torch.none, !torch.none, !torch.none, !torch.bool, !torch.none -> !torch.vtensor<[?,?],si64>
    %int1_15 = torch.constant.int 1
    %false_16 = torch.constant.bool false
    %8 = torch.aten.argmax %7, %int1_15, %false_16 : !torch.vtensor<[?,?],si64>, !torch.int, !torch.bool -> !torch.vtensor<[?],si64>
    return %1, %6, %8 : !torch.vtensor<[?],i1>, !torch.vtensor<[?],si64>, !torch.vtensor<[?],si64>
  }
}
