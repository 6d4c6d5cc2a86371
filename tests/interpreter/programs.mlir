// Each function is run by the real llvm-cpu back end and by the interpreter, which must agree.
#id1 = affine_map<(i) -> (i)>
#id2 = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @strided_convolution(%x: tensor<1x9x9x3xf32>, %w: tensor<3x3x3x4xf32>, %start: tensor<1x3x4x4xf32>) -> tensor<1x3x4x4xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<[2, 1]> : tensor<2xi64>}
      ins(%x, %w : tensor<1x9x9x3xf32>, tensor<3x3x3x4xf32>) outs(%start : tensor<1x3x4x4xf32>) -> tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}

func.func @quantized_batch_matmul(%a: tensor<2x3x8xi8>, %b: tensor<2x8x5xi8>, %start: tensor<2x3x5xi32>) -> tensor<2x3x5xi32> {
  %zero_point = arith.constant 40 : i32
  %0 = linalg.quantized_batch_matmul ins(%a, %b, %zero_point, %zero_point : tensor<2x3x8xi8>, tensor<2x8x5xi8>, i32, i32)
      outs(%start : tensor<2x3x5xi32>) -> tensor<2x3x5xi32>
  return %0 : tensor<2x3x5xi32>
}

func.func @argmax(%x: tensor<3x700xf32>) -> tensor<3xi32> {
  %low = arith.constant dense<0xFF800000> : tensor<3xf32>
  %none = arith.constant dense<0> : tensor<3xi32>
  %0:2 = linalg.generic {indexing_maps = [#id2, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x700xf32>) outs(%low, %none : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%in: f32, %best: f32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %larger = arith.cmpf ogt, %in, %best : f32
    %max = arith.maximumf %in, %best : f32
    %index = arith.select %larger, %here, %at : i32
    linalg.yield %max, %index : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %0#1 : tensor<3xi32>
}

func.func @loop_in_a_body(%x: tensor<6xi32>) -> tensor<6xi32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %0 = linalg.generic {indexing_maps = [#id1, #id1], iterator_types = ["parallel"]} ins(%x : tensor<6xi32>) outs(%x : tensor<6xi32>) {
  ^bb0(%in: i32, %out: i32):
    %end:2 = scf.while (%rest = %in, %bits = %c0) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %rest, %c0 : i32
      scf.condition(%more) %rest, %bits : i32, i32
    } do {
    ^bb0(%rest: i32, %bits: i32):
      %half = arith.shrui %rest, %c1 : i32
      %next = arith.addi %bits, %c1 : i32
      scf.yield %half, %next : i32, i32
    }
    linalg.yield %end#1 : i32
  } -> tensor<6xi32>
  return %0 : tensor<6xi32>
}

func.func @slices(%x: tensor<?x6xbf16>, %y: tensor<2x2xbf16>) -> tensor<5x4xbf16> {
  %fill = arith.constant 7.0 : bf16
  %part = tensor.extract_slice %x[1, 1] [2, 3] [2, 2] : tensor<?x6xbf16> to tensor<2x3xbf16>
  %padded = tensor.pad %part low[1, 0] high[2, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %fill : bf16
  } : tensor<2x3xbf16> to tensor<5x4xbf16>
  %0 = tensor.insert_slice %y into %padded[3, 1] [2, 2] [1, 1] : tensor<2x2xbf16> into tensor<5x4xbf16>
  return %0 : tensor<5x4xbf16>
}

func.func @pack(%x: tensor<5x7xf32>) -> tensor<2x3x4x2xf32> {
  %fill = arith.constant 1.5 : f32
  %empty = tensor.empty() : tensor<2x3x4x2xf32>
  %0 = linalg.pack %x padding_value(%fill : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %empty : tensor<5x7xf32> -> tensor<2x3x4x2xf32>
  return %0 : tensor<2x3x4x2xf32>
}

func.func @softmax_and_scan(%x: tensor<4x40xf32>, %start: tensor<4xf32>) -> tensor<4x40xf32> {
  %empty = tensor.empty() : tensor<4x40xf32>
  %p = linalg.softmax dimension(1) ins(%x : tensor<4x40xf32>) outs(%empty : tensor<4x40xf32>) -> tensor<4x40xf32>
  %0:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%p : tensor<4x40xf32>) outs(%empty, %start : tensor<4x40xf32>, tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    iree_linalg_ext.yield %sum : f32
  } -> tensor<4x40xf32>, tensor<4xf32>
  return %0#0 : tensor<4x40xf32>
}

func.func @attention(%q: tensor<2x8x16xf16>, %k: tensor<2x32x16xf16>, %v: tensor<2x32x16xf16>, %mask: tensor<8x32xf16>) -> tensor<2x8x16xf16> {
  %scale = arith.constant 0.25 : f16
  %empty = tensor.empty() : tensor<2x8x16xf16>
  %0 = iree_linalg_ext.attention <{indexing_maps = [
      affine_map<(b, m, n, h, k) -> (b, m, h)>, affine_map<(b, m, n, h, k) -> (b, k, h)>, affine_map<(b, m, n, h, k) -> (b, k, n)>,
      affine_map<(b, m, n, h, k) -> ()>, affine_map<(b, m, n, h, k) -> (m, k)>, affine_map<(b, m, n, h, k) -> (b, m, n)>]}>
      ins(%q, %k, %v, %scale, %mask : tensor<2x8x16xf16>, tensor<2x32x16xf16>, tensor<2x32x16xf16>, f16, tensor<8x32xf16>) outs(%empty : tensor<2x8x16xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x8x16xf16>
  return %0 : tensor<2x8x16xf16>
}

func.func @sort(%x: tensor<3x11xf32>) -> tensor<3x11xf32> {
  %0 = "stablehlo.sort"(%x) <{dimension = 1 : i64}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %first = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %first : tensor<i1>
  }) : (tensor<3x11xf32>) -> tensor<3x11xf32>
  return %0 : tensor<3x11xf32>
}

func.func @scatter_add(%x: tensor<3x4xf32>, %at: tensor<9x1xi32>, %updates: tensor<9x4xf32>) -> tensor<3x4xf32> {
  %0 = "stablehlo.scatter"(%x, %at, %updates) <{scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<3x4xf32>, tensor<9x1xi32>, tensor<9x4xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

func.func @spectrum(%x: tensor<16xf32>) -> tensor<9xf32> {
  %f = stablehlo.fft %x, type = RFFT, length = [16] : (tensor<16xf32>) -> tensor<9xcomplex<f32>>
  %0 = stablehlo.abs %f : (tensor<9xcomplex<f32>>) -> tensor<9xf32>
  return %0 : tensor<9xf32>
}

func.func @functions_with_a_domain(%x: tensor<64xf32>, %n: tensor<64xi32>, %by: tensor<64xi32>) -> (tensor<64xf32>, tensor<64xi32>) {
  %log = math.log %x : tensor<64xf32>
  %sine = math.sin %log : tensor<64xf32>
  %0 = math.erf %sine : tensor<64xf32>
  %shifted = arith.shli %n, %by : tensor<64xi32>
  %1 = arith.divsi %shifted, %n : tensor<64xi32>
  return %0, %1 : tensor<64xf32>, tensor<64xi32>
}
