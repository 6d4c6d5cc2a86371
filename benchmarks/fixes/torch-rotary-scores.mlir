module {
  func.func @main(%arg0: !torch.vtensor<[1,4,19,32],f16>, %arg1: !torch.vtensor<[1,4,19,32],f16>, %arg2: !torch.vtensor<[19,32],f16>, %arg3: !torch.vtensor<[19,32],f16>) -> !torch.vtensor<[1,4,19,19],f16> {
    %int2 = torch.constant.int 2
    %int-1 = torch.constant.int -1
    %0 = torch.aten.chunk %arg0, %int2, %int-1 : !torch.vtensor<[1,4,19,32],f16>, !torch.int, !torch.int -> !torch.list<vtensor>
    %1:2 = torch.prim.ListUnpack %0 : !torch.list<vtensor> -> !torch.vtensor<[1,4,19,16],f16>, !torch.vtensor<[1,4,19,16],f16>
    %2 = torch.aten.mul.Tensor %arg0, %arg2 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[19,32],f16> -> !torch.vtensor<[1,4,19,32],f16>
    %3 = torch.aten.neg %1#1 : !torch.vtensor<[1,4,19,16],f16> -> !torch.vtensor<[1,4,19,16],f16>
    %4 = torch.prim.ListConstruct %3, %1#0 : (!torch.vtensor<[1,4,19,16],f16>, !torch.vtensor<[1,4,19,16],f16>) -> !torch.list<vtensor>
    %int-1_0 = torch.constant.int -1
    %5 = torch.aten.cat %4, %int-1_0 : !torch.list<vtensor>, !torch.int -> !torch.vtensor<[1,4,19,32],f16>
    %6 = torch.aten.mul.Tensor %5, %arg3 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[19,32],f16> -> !torch.vtensor<[1,4,19,32],f16>
    %int1 = torch.constant.int 1
    %7 = torch.aten.add.Tensor %2, %6, %int1 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[1,4,19,32],f16>, !torch.int -> !torch.vtensor<[1,4,19,32],f16>
    %int2_1 = torch.constant.int 2
    %int-1_2 = torch.constant.int -1
    %8 = torch.aten.chunk %arg1, %int2_1, %int-1_2 : !torch.vtensor<[1,4,19,32],f16>, !torch.int, !torch.int -> !torch.list<vtensor>
    %9:2 = torch.prim.ListUnpack %8 : !torch.list<vtensor> -> !torch.vtensor<[1,4,19,16],f16>, !torch.vtensor<[1,4,19,16],f16>
    %10 = torch.aten.mul.Tensor %arg1, %arg2 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[19,32],f16> -> !torch.vtensor<[1,4,19,32],f16>
    %11 = torch.aten.neg %9#1 : !torch.vtensor<[1,4,19,16],f16> -> !torch.vtensor<[1,4,19,16],f16>
    %12 = torch.prim.ListConstruct %11, %9#0 : (!torch.vtensor<[1,4,19,16],f16>, !torch.vtensor<[1,4,19,16],f16>) -> !torch.list<vtensor>
    %int-1_3 = torch.constant.int -1
    %13 = torch.aten.cat %12, %int-1_3 : !torch.list<vtensor>, !torch.int -> !torch.vtensor<[1,4,19,32],f16>
    %14 = torch.aten.mul.Tensor %13, %arg3 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[19,32],f16> -> !torch.vtensor<[1,4,19,32],f16>
    %int1_4 = torch.constant.int 1
    %15 = torch.aten.add.Tensor %10, %14, %int1_4 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[1,4,19,32],f16>, !torch.int -> !torch.vtensor<[1,4,19,32],f16>
    %int-1_5 = torch.constant.int -1
    %int-2 = torch.constant.int -2
    %16 = torch.aten.transpose.int %15, %int-1_5, %int-2 : !torch.vtensor<[1,4,19,32],f16>, !torch.int, !torch.int -> !torch.vtensor<[1,4,32,19],f16>
    %17 = torch.aten.matmul %7, %16 : !torch.vtensor<[1,4,19,32],f16>, !torch.vtensor<[1,4,32,19],f16> -> !torch.vtensor<[1,4,19,19],f16>
    %int-1_6 = torch.constant.int -1
    %none = torch.constant.none
    %18 = torch.aten.softmax.int %17, %int-1_6, %none : !torch.vtensor<[1,4,19,19],f16>, !torch.int, !torch.none -> !torch.vtensor<[1,4,19,19],f16>
    return %18 : !torch.vtensor<[1,4,19,19],f16>
  }
}
