func.func @divide(%a: tensor<4x6xi32>, %b: tensor<4x6xi32>) -> tensor<4x6xi32> {
  %zero = arith.constant dense<0> : tensor<4x6xi32>
  %three = arith.constant dense<3> : tensor<4x6xi32>
  %0 = arith.maxsi %a, %zero : tensor<4x6xi32>
  %1 = arith.addi %zero, %three : tensor<4x6xi32>
  %2 = arith.divsi %0, %1 : tensor<4x6xi32>
  %3 = arith.remsi %b, %three : tensor<4x6xi32>
  %4 = arith.addi %2, %3 : tensor<4x6xi32>
  return %4 : tensor<4x6xi32>
}
func.func @convert(%a: tensor<4x6xf16>) -> tensor<4x6xi32> {
  %0 = arith.extf %a : tensor<4x6xf16> to tensor<4x6xf32>
  %1 = math.exp %0 : tensor<4x6xf32>
  %2 = arith.bitcast %1 : tensor<4x6xf32> to tensor<4x6xi32>
  return %2 : tensor<4x6xi32>
}
func.func @loop(%a: tensor<4x6xf32>, %n: index) -> tensor<4x6xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %0 = scf.for %i = %c0 to %n step %c2 iter_args(%x = %a) -> tensor<4x6xf32> {
    %1 = math.sin %x : tensor<4x6xf32>
    scf.yield %1 : tensor<4x6xf32>
  }
  return %0 : tensor<4x6xf32>
}
func.func @branch(%a: tensor<4x6xf32>, %c: i1) -> tensor<4x6xf32> {
  %0 = scf.if %c -> tensor<4x6xf32> {
    %1 = math.sin %a : tensor<4x6xf32>
    scf.yield %1 : tensor<4x6xf32>
  } else {
    scf.yield %a : tensor<4x6xf32>
  }
  return %0 : tensor<4x6xf32>
}
func.func @until(%a: tensor<4x6xf32>, %n: i32) -> tensor<4x6xf32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %0:2 = scf.while (%i = %c0, %x = %a) : (i32, tensor<4x6xf32>) -> (i32, tensor<4x6xf32>) {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i, %x : i32, tensor<4x6xf32>
  } do {
  ^bb0(%i: i32, %x: tensor<4x6xf32>):
    %1 = math.sin %x : tensor<4x6xf32>
    %2 = arith.addi %i, %c1 : i32
    scf.yield %2, %1 : i32, tensor<4x6xf32>
  }
  return %0#1 : tensor<4x6xf32>
}
func.func @affine_quotient(%i: index, %j: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %0 = arith.maxsi %i, %c0 : index
  %1 = arith.maxsi %j, %c4 : index
  %2 = affine.apply affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%0, %1]
  return %2 : index
}
