module {
  func.func @main(%arg0: !torch.vtensor<[1,64,1],f32>, %arg1: !torch.vtensor<[16],f32>) -> !torch.vtensor<[1,7,9],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<5.000000e-01> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<8> : tensor<si64>} : () -> !torch.vtensor<[],si64>
    %2 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<16> : tensor<si64>} : () -> !torch.vtensor<[],si64>
    %3 = torch.operator "onnx.Mul"(%arg0, %0) : (!torch.vtensor<[1,64,1],f32>, !torch.vtensor<[],f32>) -> !torch.vtensor<[1,64,1],f32>
    %4 = torch.operator "onnx.STFT"(%3, %1, %arg1, %2) : (!torch.vtensor<[1,64,1],f32>, !torch.vtensor<[],si64>, !torch.vtensor<[16],f32>, !torch.vtensor<[],si64>) -> !torch.vtensor<[1,7,9,2],f32>
    %5 = torch.operator "onnx.ReduceSumSquare"(%4) {torch.onnx.axes = [3 : si64], torch.onnx.keepdims = 0 : si64} : (!torch.vtensor<[1,7,9,2],f32>) -> !torch.vtensor<[1,7,9],f32>
    return %5 : !torch.vtensor<[1,7,9],f32>
  }
}
