// RUN: iree-compile %s --iree-hal-target-backends=vmvx
// Sorts readings into bins of equal width, and gives the distance of each from its bin's edge.
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @bin_offsets(%readings: tensor<6x20xf32>, %widths: tensor<20xf32>) -> tensor<6x20xf32> {
  %floats = tensor.empty() : tensor<6x20xf32>
  %scaled = linalg.generic {indexing_maps = [#each, #column, #each], iterator_types = ["parallel", "parallel"]}
      ins(%readings, %widths : tensor<6x20xf32>, tensor<20xf32>) outs(%floats : tensor<6x20xf32>) {
  ^bb0(%reading: f32, %width: f32, %out: f32):
    %least = arith.constant 0.125 : f32
    %size = math.absf %width : f32
    %step = arith.addf %size, %least : f32
    %steps = arith.divf %reading, %step : f32
    linalg.yield %steps : f32
  } -> tensor<6x20xf32>
  %bins = arith.fptosi %scaled : tensor<6x20xf32> to tensor<6x20xi32>
  %edges = arith.sitofp %bins : tensor<6x20xi32> to tensor<6x20xf32>
  %offsets = arith.subf %scaled, %edges : tensor<6x20xf32>
  %squares = arith.mulf %offsets, %offsets : tensor<6x20xf32>
  %result = arith.addf %squares, %offsets : tensor<6x20xf32>
  return %result : tensor<6x20xf32>
}
