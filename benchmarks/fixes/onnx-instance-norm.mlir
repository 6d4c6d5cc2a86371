module {
  func.func @main(%arg0: !torch.vtensor<[?,6,9,9],f32>, %arg1: !torch.vtensor<[6],f32>, %arg2: !torch.vtensor<[6],f32>) -> !torch.vtensor<[?,6,11,11],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<[0, 0, 1, 1, 0, 0, 1, 1]> : tensor<8xsi64>} : () -> !torch.vtensor<[8],si64>
    %1 = torch.operator "onnx.InstanceNormalization"(%arg0, %arg1, %arg2) : (!torch.vtensor<[?,6,9,9],f32>, !torch.vtensor<[6],f32>, !torch.vtensor<[6],f32>) -> !torch.vtensor<[?,6,9,9],f32>
    %2 = torch.operator "onnx.Relu"(%1) : (!torch.vtensor<[?,6,9,9],f32>) -> !torch.vtensor<[?,6,9,9],f32>
    %3 = torch.operator "onnx.Pad"(%2, %0) {torch.onnx.mode = "edge"} : (!torch.vtensor<[?,6,9,9],f32>, !torch.vtensor<[8],si64>) -> !torch.vtensor<[?,6,11,11],f32>
    return %3 : !torch.vtensor<[?,6,11,11],f32>
  }
}
