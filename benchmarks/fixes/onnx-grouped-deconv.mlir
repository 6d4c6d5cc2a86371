module {
  func.func @main(%arg0: !torch.vtensor<[1,8,7,7],f32>, %arg1: !torch.vtensor<[8,2,4,4],f32>) -> !torch.vtensor<[1,4,14,14],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.LeakyRelu"(%arg0) : (!torch.vtensor<[1,8,7,7],f32>) -> !torch.vtensor<[1,8,7,7],f32>
    %1 = torch.operator "onnx.ConvTranspose"(%0, %arg1) {torch.onnx.group = 2 : si64, torch.onnx.pads = [1 : si64, 1 : si64, 1 : si64, 1 : si64], torch.onnx.strides = [2 : si64, 2 : si64]} : (!torch.vtensor<[1,8,7,7],f32>, !torch.vtensor<[8,2,4,4],f32>) -> !torch.vtensor<[1,4,14,14],f32>
    %2 = torch.operator "onnx.Sigmoid"(%1) : (!torch.vtensor<[1,4,14,14],f32>) -> !torch.vtensor<[1,4,14,14],f32>
    return %2 : !torch.vtensor<[1,4,14,14],f32>
  }
}
