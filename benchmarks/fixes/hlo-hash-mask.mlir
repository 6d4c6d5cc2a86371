module {
  func.func public @main(%arg0: tensor<6x20xui32>, %arg1: tensor<6x20xf32>) -> (tensor<6x20xf32>) {
    %c = stablehlo.constant dense<2654435761> : tensor<ui32>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<ui32>) -> tensor<6x20xui32>
    %1 = stablehlo.multiply %arg0, %0 : tensor<6x20xui32>
    %c_0 = stablehlo.constant dense<13> : tensor<ui32>
    %2 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<ui32>) -> tensor<6x20xui32>
    %3 = stablehlo.shift_right_logical %arg0, %2 : tensor<6x20xui32>
    %4 = stablehlo.xor %1, %3 : tensor<6x20xui32>
    %5 = stablehlo.popcnt %4 : tensor<6x20xui32>
    %c_1 = stablehlo.constant dense<14> : tensor<ui32>
    %6 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<ui32>) -> tensor<6x20xui32>
    %7 = stablehlo.compare GT, %5, %6, UNSIGNED : (tensor<6x20xui32>, tensor<6x20xui32>) -> tensor<6x20xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %8 = call @_where(%7, %arg1, %c_2) : (tensor<6x20xi1>, tensor<6x20xf32>, tensor<i32>) -> tensor<6x20xf32>
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<6x20xf32>
    %10 = stablehlo.divide %8, %9 : tensor<6x20xf32>
    return %10 : tensor<6x20xf32>
  }
  func.func private @_where(%arg0: tensor<6x20xi1>, %arg1: tensor<6x20xf32>, %arg2: tensor<i32>) -> tensor<6x20xf32> {
    %0 = stablehlo.convert %arg2 : (tensor<i32>) -> tensor<f32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<6x20xf32>
    %2 = stablehlo.select %arg0, %arg1, %1 : tensor<6x20xi1>, tensor<6x20xf32>
    return %2 : tensor<6x20xf32>
  }
}
