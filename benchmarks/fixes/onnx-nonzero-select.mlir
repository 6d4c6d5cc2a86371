module {
  func.func @main(%arg0: !torch.vtensor<[32],f32>) -> !torch.vtensor<[1,?],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<5.000000e-01> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %1 = torch.operator "onnx.Greater"(%arg0, %0) : (!torch.vtensor<[32],f32>, !torch.vtensor<[],f32>) -> !torch.vtensor<[32],i1>
    %2 = torch.operator "onnx.NonZero"(%1) : (!torch.vtensor<[32],i1>) -> !torch.vtensor<[1,?],si64>
    %3 = torch.operator "onnx.Gather"(%arg0, %2) : (!torch.vtensor<[32],f32>, !torch.vtensor<[1,?],si64>) -> !torch.vtensor<[1,?],f32>
    %4 = torch.operator "onnx.Log"(%3) : (!torch.vtensor<[1,?],f32>) -> !torch.vtensor<[1,?],f32>
    return %4 : !torch.vtensor<[1,?],f32>
  }
}
