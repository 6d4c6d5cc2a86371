module {
  func.func @main(%arg0: !torch.vtensor<[4,21,21],f32>, %arg1: !torch.vtensor<[4,1,1],f32>) -> !torch.vtensor<[4,21,21],f32> {
    %int21 = torch.constant.int 21
    %none = torch.constant.none
    %none_0 = torch.constant.none
    %cpu = torch.constant.device "cpu"
    %false = torch.constant.bool false
    %0 = torch.aten.arange %int21, %none, %none_0, %cpu, %false : !torch.int, !torch.none, !torch.none, !torch.Device, !torch.bool -> !torch.vtensor<[21],si64>
    %int0 = torch.constant.int 0
    %1 = torch.aten.unsqueeze %0, %int0 : !torch.vtensor<[21],si64>, !torch.int -> !torch.vtensor<[1,21],si64>
    %int21_1 = torch.constant.int 21
    %none_2 = torch.constant.none
    %none_3 = torch.constant.none
    %cpu_4 = torch.constant.device "cpu"
    %false_5 = torch.constant.bool false
    %2 = torch.aten.arange %int21_1, %none_2, %none_3, %cpu_4, %false_5 : !torch.int, !torch.none, !torch.none, !torch.Device, !torch.bool -> !torch.vtensor<[21],si64>
    %int1 = torch.constant.int 1
    %3 = torch.aten.unsqueeze %2, %int1 : !torch.vtensor<[21],si64>, !torch.int -> !torch.vtensor<[21,1],si64>
    %int1_6 = torch.constant.int 1
    %4 = torch.aten.sub.Tensor %1, %3, %int1_6 : !torch.vtensor<[1,21],si64>, !torch.vtensor<[21,1],si64>, !torch.int -> !torch.vtensor<[21,21],si64>
    %5 = torch.aten.abs %4 : !torch.vtensor<[21,21],si64> -> !torch.vtensor<[21,21],si64>
    %6 = torch.aten.mul.Tensor %5, %arg1 : !torch.vtensor<[21,21],si64>, !torch.vtensor<[4,1,1],f32> -> !torch.vtensor<[4,21,21],f32>
    %int1_7 = torch.constant.int 1
    %7 = torch.aten.add.Tensor %arg0, %6, %int1_7 : !torch.vtensor<[4,21,21],f32>, !torch.vtensor<[4,21,21],f32>, !torch.int -> !torch.vtensor<[4,21,21],f32>
    %int0_8 = torch.constant.int 0
    %8 = torch.aten.tril %7, %int0_8 : !torch.vtensor<[4,21,21],f32>, !torch.int -> !torch.vtensor<[4,21,21],f32>
    %int-1 = torch.constant.int -1
    %none_9 = torch.constant.none
    %9 = torch.aten.softmax.int %8, %int-1, %none_9 : !torch.vtensor<[4,21,21],f32>, !torch.int, !torch.none -> !torch.vtensor<[4,21,21],f32>
    return %9 : !torch.vtensor<[4,21,21],f32>
  }
}
