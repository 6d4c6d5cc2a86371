module {
  func.func @main(%arg0: !torch.vtensor<[1,12,4],f32>, %arg1: !torch.vtensor<[1,1,12],f32>) -> !torch.vtensor<[?,3],si64> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<5> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64>
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<5.000000e-01> : tensor<1xf32>} : () -> !torch.vtensor<[1],f32>
    %2 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<1.000000e-01> : tensor<1xf32>} : () -> !torch.vtensor<[1],f32>
    %3 = torch.operator "onnx.Sigmoid"(%arg1) : (!torch.vtensor<[1,1,12],f32>) -> !torch.vtensor<[1,1,12],f32>
    %4 = torch.operator "onnx.Abs"(%arg0) : (!torch.vtensor<[1,12,4],f32>) -> !torch.vtensor<[1,12,4],f32>
    %5 = torch.operator "onnx.NonMaxSuppression"(%4, %3, %0, %1, %2) : (!torch.vtensor<[1,12,4],f32>, !torch.vtensor<[1,1,12],f32>, !torch.vtensor<[1],si64>, !torch.vtensor<[1],f32>, !torch.vtensor<[1],f32>) -> !torch.vtensor<[?,3],si64>
    return %5 : !torch.vtensor<[?,3],si64>
  }
}
