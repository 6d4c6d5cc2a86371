module {
  func.func @main(%arg0: !torch.vtensor<[1,8,50,32],f16>, %arg1: !torch.vtensor<[1,2,50,32],f16>, %arg2: !torch.vtensor<[1,2,50,32],f16>) -> !torch.vtensor<[1,50,256],f16> {
    %int4 = torch.constant.int 4
    %int1 = torch.constant.int 1
    %none = torch.constant.none
    %0 = torch.aten.repeat_interleave.self_int %arg1, %int4, %int1, %none : !torch.vtensor<[1,2,50,32],f16>, !torch.int, !torch.int, !torch.none -> !torch.vtensor<[1,8,50,32],f16>
    %int4_0 = torch.constant.int 4
    %int1_1 = torch.constant.int 1
    %none_2 = torch.constant.none
    %1 = torch.aten.repeat_interleave.self_int %arg2, %int4_0, %int1_1, %none_2 : !torch.vtensor<[1,2,50,32],f16>, !torch.int, !torch.int, !torch.none -> !torch.vtensor<[1,8,50,32],f16>
    %none_3 = torch.constant.none
    %float0.000000e00 = torch.constant.float 0.000000e+00
    %false = torch.constant.bool false
    %none_4 = torch.constant.none
    %false_5 = torch.constant.bool false
    %2 = torch.aten.scaled_dot_product_attention %arg0, %0, %1, %none_3, %float0.000000e00, %false, %none_4, %false_5 : !torch.vtensor<[1,8,50,32],f16>, !torch.vtensor<[1,8,50,32],f16>, !torch.vtensor<[1,8,50,32],f16>, !torch.none, !torch.float, !torch.bool, !torch.none, !torch.bool -> !torch.vtensor<[1,8,50,32],f16>
    %int1_6 = torch.constant.int 1
    %int2 = torch.constant.int 2
    %3 = torch.aten.transpose.int %2, %int1_6, %int2 : !torch.vtensor<[1,8,50,32],f16>, !torch.int, !torch.int -> !torch.vtensor<[1,50,8,32],f16>
    %int1_7 = torch.constant.int 1
    %int50 = torch.constant.int 50
    %int-1 = torch.constant.int -1
    %4 = torch.prim.ListConstruct %int1_7, %int50, %int-1 : (!torch.int, !torch.int, !torch.int) -> !torch.list<int>
    %5 = torch.aten.reshape %3, %4 : !torch.vtensor<[1,50,8,32],f16>, !torch.list<int> -> !torch.vtensor<[1,50,256],f16>
    return %5 : !torch.vtensor<[1,50,256],f16>
  }
}
