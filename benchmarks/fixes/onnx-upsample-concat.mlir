module {
  func.func @main(%arg0: !torch.vtensor<[1,4,8,8],f32>, %arg1: !torch.vtensor<[1,4,16,16],f32>) -> !torch.vtensor<[1,8,16,16],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<[1.000000e+00, 1.000000e+00, 2.000000e+00, 2.000000e+00]> : tensor<4xf32>} : () -> !torch.vtensor<[4],f32>
    %1 = torch.operator "onnx.Relu"(%arg0) : (!torch.vtensor<[1,4,8,8],f32>) -> !torch.vtensor<[1,4,8,8],f32>
    %2 = torch.operator "onnx.Resize"(%1, %none, %0) {torch.onnx.coordinate_transformation_mode = "pytorch_half_pixel", torch.onnx.mode = "linear"} : (!torch.vtensor<[1,4,8,8],f32>, !torch.none, !torch.vtensor<[4],f32>) -> !torch.vtensor<[1,4,16,16],f32>
    %3 = torch.operator "onnx.Concat"(%2, %arg1) {torch.onnx.axis = 1 : si64} : (!torch.vtensor<[1,4,16,16],f32>, !torch.vtensor<[1,4,16,16],f32>) -> !torch.vtensor<[1,8,16,16],f32>
    %4 = torch.operator "onnx.HardSwish"(%3) : (!torch.vtensor<[1,8,16,16],f32>) -> !torch.vtensor<[1,8,16,16],f32>
    return %4 : !torch.vtensor<[1,8,16,16],f32>
  }
}
