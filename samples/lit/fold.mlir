// RUN: iree-opt --split-input-file --cse %s | FileCheck %s --check-prefix=CSE
// RUN: iree-opt --split-input-file --canonicalize %s | FileCheck %s

// CHECK-LABEL: @add_zero
// CHECK-NEXT: return %arg0
// CSE: arith.addi
func.func @add_zero(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %y = arith.addi %x, %zero : i32
  return %y : i32
}

// -----

// This case fails, as no pattern turns the product into a shift.
// CHECK-LABEL: @times_two
// CHECK: arith.shli
func.func @times_two(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %y = arith.muli %x, %two : i32
  return %y : i32
}
