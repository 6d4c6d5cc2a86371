module {
  func.func @main(%arg0: !torch.vtensor<[1,4,10,10],f32>, %arg1: !torch.vtensor<[8,4,3,3],ui8>, %arg2: !torch.vtensor<[8],si32>) -> !torch.vtensor<[1,8,10,10],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<2.000000e-02> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<128> : tensor<ui8>} : () -> !torch.vtensor<[],ui8>
    %2 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<2.000000e-02> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %3 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<128> : tensor<ui8>} : () -> !torch.vtensor<[],ui8>
    %4 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<0.00999999977> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %5 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<120> : tensor<ui8>} : () -> !torch.vtensor<[],ui8>
    %6 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<1.000000e-01> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %7 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<3> : tensor<ui8>} : () -> !torch.vtensor<[],ui8>
    %8 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<1.000000e-01> : tensor<f32>} : () -> !torch.vtensor<[],f32>
    %9 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<3> : tensor<ui8>} : () -> !torch.vtensor<[],ui8>
    %10 = torch.operator "onnx.QuantizeLinear"(%arg0, %0, %1) : (!torch.vtensor<[1,4,10,10],f32>, !torch.vtensor<[],f32>, !torch.vtensor<[],ui8>) -> !torch.vtensor<[1,4,10,10],ui8>
    %11 = torch.operator "onnx.QLinearConv"(%10, %2, %3, %arg1, %4, %5, %6, %7, %arg2) {torch.onnx.pads = [1 : si64, 1 : si64, 1 : si64, 1 : si64]} : (!torch.vtensor<[1,4,10,10],ui8>, !torch.vtensor<[],f32>, !torch.vtensor<[],ui8>, !torch.vtensor<[8,4,3,3],ui8>, !torch.vtensor<[],f32>, !torch.vtensor<[],ui8>, !torch.vtensor<[],f32>, !torch.vtensor<[],ui8>, !torch.vtensor<[8],si32>) -> !torch.vtensor<[1,8,10,10],ui8>
    %12 = torch.operator "onnx.DequantizeLinear"(%11, %8, %9) : (!torch.vtensor<[1,8,10,10],ui8>, !torch.vtensor<[],f32>, !torch.vtensor<[],ui8>) -> !torch.vtensor<[1,8,10,10],f32>
    %13 = torch.operator "onnx.Relu"(%12) : (!torch.vtensor<[1,8,10,10],f32>) -> !torch.vtensor<[1,8,10,10],f32>
    return %13 : !torch.vtensor<[1,8,10,10],f32>
  }
}
