module {
  func.func @main(%arg0: !torch.vtensor<[1,2,?,16],f32>, %arg1: !torch.vtensor<[1,2,1,16],f32>, %arg2: !torch.vtensor<[1,4,1,16],f32>) -> (!torch.vtensor<[1,4,1,?],f32>, !torch.vtensor<[1,2,?,16],f32>) {
    %0 = torch.prim.ListConstruct %arg0, %arg1 : (!torch.vtensor<[1,2,?,16],f32>, !torch.vtensor<[1,2,1,16],f32>) -> !torch.list<vtensor>
    %int2 = torch.constant.int 2
    %1 = torch.aten.cat %0, %int2 : !torch.list<vtensor>, !torch.int -> !torch.vtensor<[1,2,?,16],f32>
    %int2_0 = torch.constant.int 2
    %int1 = torch.constant.int 1
    %none = torch.constant.none
    %2 = torch.aten.repeat_interleave.self_int %1, %int2_0, %int1, %none : !torch.vtensor<[1,2,?,16],f32>, !torch.int, !torch.int, !torch.none -> !torch.vtensor<[1,4,?,16],f32>
    %int2_1 = torch.constant.int 2
    %int3 = torch.constant.int 3
    %3 = torch.aten.transpose.int %2, %int2_1, %int3 : !torch.vtensor<[1,4,?,16],f32>, !torch.int, !torch.int -> !torch.vtensor<[1,4,16,?],f32>
    %4 = torch.aten.matmul %arg2, %3 : !torch.vtensor<[1,4,1,16],f32>, !torch.vtensor<[1,4,16,?],f32> -> !torch.vtensor<[1,4,1,?],f32>
    %int-1 = torch.constant.int -1
    %none_2 = torch.constant.none
    %5 = torch.aten.softmax.int %4, %int-1, %none_2 : !torch.vtensor<[1,4,1,?],f32>, !torch.int, !torch.none -> !torch.vtensor<[1,4,1,?],f32>
    return %5, %1 : !torch.vtensor<[1,4,1,?],f32>, !torch.vtensor<[1,2,?,16],f32>
  }
}
