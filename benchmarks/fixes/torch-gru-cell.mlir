module {
  func.func @main(%arg0: !torch.vtensor<[2,10],f32>, %arg1: !torch.vtensor<[2,14],f32>, %arg2: !torch.vtensor<[10,42],f32>, %arg3: !torch.vtensor<[14,42],f32>) -> !torch.vtensor<[2,14],f32> {
    %0 = torch.aten.matmul %arg0, %arg2 : !torch.vtensor<[2,10],f32>, !torch.vtensor<[10,42],f32> -> !torch.vtensor<[2,42],f32>
    %int3 = torch.constant.int 3
    %int1 = torch.constant.int 1
    %1 = torch.aten.chunk %0, %int3, %int1 : !torch.vtensor<[2,42],f32>, !torch.int, !torch.int -> !torch.list<vtensor>
    %2:3 = torch.prim.ListUnpack %1 : !torch.list<vtensor> -> !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>
    %3 = torch.aten.matmul %arg1, %arg3 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[14,42],f32> -> !torch.vtensor<[2,42],f32>
    %int3_0 = torch.constant.int 3
    %int1_1 = torch.constant.int 1
    %4 = torch.aten.chunk %3, %int3_0, %int1_1 : !torch.vtensor<[2,42],f32>, !torch.int, !torch.int -> !torch.list<vtensor>
    %5:3 = torch.prim.ListUnpack %4 : !torch.list<vtensor> -> !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>
    %int1_2 = torch.constant.int 1
    %6 = torch.aten.add.Tensor %2#1, %5#1, %int1_2 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.int -> !torch.vtensor<[2,14],f32>
    %7 = torch.aten.sigmoid %6 : !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %int1_3 = torch.constant.int 1
    %int1_4 = torch.constant.int 1
    %8 = torch.aten.rsub.Scalar %7, %int1_3, %int1_4 : !torch.vtensor<[2,14],f32>, !torch.int, !torch.int -> !torch.vtensor<[2,14],f32>
    %int1_5 = torch.constant.int 1
    %9 = torch.aten.add.Tensor %2#0, %5#0, %int1_5 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.int -> !torch.vtensor<[2,14],f32>
    %10 = torch.aten.sigmoid %9 : !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %11 = torch.aten.mul.Tensor %10, %5#2 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %int1_6 = torch.constant.int 1
    %12 = torch.aten.add.Tensor %2#2, %11, %int1_6 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.int -> !torch.vtensor<[2,14],f32>
    %13 = torch.aten.tanh %12 : !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %14 = torch.aten.mul.Tensor %8, %13 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %15 = torch.aten.mul.Tensor %7, %arg1 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32> -> !torch.vtensor<[2,14],f32>
    %int1_7 = torch.constant.int 1
    %16 = torch.aten.add.Tensor %14, %15, %int1_7 : !torch.vtensor<[2,14],f32>, !torch.vtensor<[2,14],f32>, !torch.int -> !torch.vtensor<[2,14],f32>
    return %16 : !torch.vtensor<[2,14],f32>
  }
}
