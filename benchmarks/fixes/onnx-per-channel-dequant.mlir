module {
  func.func @main(%arg0: !torch.vtensor<[4,32],f32>, %arg1: !torch.vtensor<[32,16],si8>, %arg2: !torch.vtensor<[16],f32>, %arg3: !torch.vtensor<[16],si8>) -> !torch.vtensor<[4,16],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.DequantizeLinear"(%arg1, %arg2, %arg3) {torch.onnx.axis = 1 : si64} : (!torch.vtensor<[32,16],si8>, !torch.vtensor<[16],f32>, !torch.vtensor<[16],si8>) -> !torch.vtensor<[32,16],f32>
    %1 = torch.operator "onnx.MatMul"(%arg0, %0) : (!torch.vtensor<[4,32],f32>, !torch.vtensor<[32,16],f32>) -> !torch.vtensor<[4,16],f32>
    %2 = torch.operator "onnx.Relu"(%1) : (!torch.vtensor<[4,16],f32>) -> !torch.vtensor<[4,16],f32>
    return %2 : !torch.vtensor<[4,16],f32>
  }
}
