// RUN: iree-compile %s --iree-hal-target-device=hip --iree-rocm-target=gfx942 '--iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch))' -o /dev/null
// A layer norm for training, over a number of rows that is only known at run time.
#all = affine_map<(row, column) -> (row, column)>
#row = affine_map<(row, column) -> (row)>
#column = affine_map<(row, column) -> (column)>
#each = affine_map<(row) -> (row)>
func.func @layer_norm_dynamic(%input: tensor<?x768xf32>, %scale: tensor<768xf32>) -> (tensor<?x768xf32>, tensor<?xf32>, tensor<?xf32>) {
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 768.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %first = arith.constant 0 : index
  %count = tensor.dim %input, %first : tensor<?x768xf32>
  %rows = tensor.empty(%count) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : tensor<?xf32>) -> tensor<?xf32>
  %sum = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%input : tensor<?x768xf32>) outs(%zeros : tensor<?xf32>) {
  ^bb0(%x: f32, %total: f32):
    %next = arith.addf %x, %total : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %mean = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%sum : tensor<?xf32>) outs(%rows : tensor<?xf32>) {
  ^bb0(%total: f32, %unused: f32):
    %average = arith.divf %total, %width : f32
    linalg.yield %average : f32
  } -> tensor<?xf32>
  %squares = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%input, %mean : tensor<?x768xf32>, tensor<?xf32>) outs(%zeros : tensor<?xf32>) {
  ^bb0(%x: f32, %m: f32, %total: f32):
    %centred = arith.subf %x, %m : f32
    %square = arith.mulf %centred, %centred : f32
    %next = arith.addf %square, %total : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %inverse_deviation = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%squares : tensor<?xf32>) outs(%rows : tensor<?xf32>) {
  ^bb0(%total: f32, %unused: f32):
    %variance = arith.divf %total, %width : f32
    %positive = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %positive : f32
    linalg.yield %inverse : f32
  } -> tensor<?xf32>
  %empty = tensor.empty(%count) : tensor<?x768xf32>
  %normal = linalg.generic {indexing_maps = [#all, #row, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%input, %mean, %inverse_deviation, %scale : tensor<?x768xf32>, tensor<?xf32>, tensor<?xf32>, tensor<768xf32>)
      outs(%empty : tensor<?x768xf32>) {
  ^bb0(%x: f32, %m: f32, %inverse: f32, %s: f32, %unused: f32):
    %centred = arith.subf %x, %m : f32
    %unit = arith.mulf %centred, %inverse : f32
    %scaled = arith.mulf %unit, %s : f32
    linalg.yield %scaled : f32
  } -> tensor<?x768xf32>
  return %normal, %mean, %inverse_deviation : tensor<?x768xf32>, tensor<?xf32>, tensor<?xf32>
}
