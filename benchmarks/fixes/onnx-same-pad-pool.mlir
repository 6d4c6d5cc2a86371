module {
  func.func @main(%arg0: !torch.vtensor<[1,4,15,15],f32>, %arg1: !torch.vtensor<[4,1,1],f32>) -> !torch.vtensor<[1,4,1,1],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Mul"(%arg0, %arg1) : (!torch.vtensor<[1,4,15,15],f32>, !torch.vtensor<[4,1,1],f32>) -> !torch.vtensor<[1,4,15,15],f32>
    %1 = torch.operator "onnx.AveragePool"(%0) {torch.onnx.auto_pad = "SAME_UPPER", torch.onnx.kernel_shape = [3 : si64, 3 : si64], torch.onnx.strides = [2 : si64, 2 : si64]} : (!torch.vtensor<[1,4,15,15],f32>) -> !torch.vtensor<[1,4,8,8],f32>
    %2 = torch.operator "onnx.Relu"(%1) : (!torch.vtensor<[1,4,8,8],f32>) -> !torch.vtensor<[1,4,8,8],f32>
    %3 = torch.operator "onnx.GlobalMaxPool"(%2) : (!torch.vtensor<[1,4,8,8],f32>) -> !torch.vtensor<[1,4,1,1],f32>
    return %3 : !torch.vtensor<[1,4,1,1],f32>
  }
}
