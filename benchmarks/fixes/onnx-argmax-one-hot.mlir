module {
  func.func @main(%arg0: !torch.vtensor<[?,10],f32>) -> !torch.vtensor<[?,10],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<10> : tensor<si64>} : () -> !torch.vtensor<[],si64>
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<[0.000000e+00, 1.000000e+00]> : tensor<2xf32>} : () -> !torch.vtensor<[2],f32>
    %2 = torch.operator "onnx.Softmax"(%arg0) : (!torch.vtensor<[?,10],f32>) -> !torch.vtensor<[?,10],f32>
    %3 = torch.operator "onnx.ArgMax"(%2) {torch.onnx.axis = 1 : si64, torch.onnx.keepdims = 0 : si64, torch.onnx.select_last_index = 1 : si64} : (!torch.vtensor<[?,10],f32>) -> !torch.vtensor<[?],si64>
    %4 = torch.operator "onnx.OneHot"(%3, %0, %1) : (!torch.vtensor<[?],si64>, !torch.vtensor<[],si64>, !torch.vtensor<[2],f32>) -> !torch.vtensor<[?,10],f32>
    %5 = torch.operator "onnx.Mul"(%4, %2) : (!torch.vtensor<[?,10],f32>, !torch.vtensor<[?,10],f32>) -> !torch.vtensor<[?,10],f32>
    return %5 : !torch.vtensor<[?,10],f32>
  }
}
