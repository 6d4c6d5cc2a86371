// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3
// A mixture of experts that was exported with one expert, so that its router's logit is a scalar.
// Decomposing the softmax of a rank-0 tensor never ends. Give it --timeout.
!scalar = !torch.vtensor<[],f32>
!token = !torch.vtensor<[1,64],f32>
!hidden = !torch.vtensor<[1,160],f32>
func.func @route(%x: !token, %router: !token, %w_up: !torch.vtensor<[64,160],f32>, %w_gate: !torch.vtensor<[64,160],f32>, %w_down: !torch.vtensor<[160,64],f32>) -> (!token, !scalar) {
  %none = torch.constant.none
  %zero = torch.constant.int 0
  %one = torch.constant.int 1
  %epsilon = torch.constant.float 1.0e-05
  %temperature = torch.constant.float 0.7
  %penalty = torch.constant.float 1.0e-03
  %squares = torch.aten.mul.Tensor %x, %x : !token, !token -> !token
  %energy = torch.aten.mean %squares, %none : !token, !torch.none -> !scalar
  %safe = torch.aten.add.Scalar %energy, %epsilon, %one : !scalar, !torch.float, !torch.int -> !scalar
  %scale = torch.aten.rsqrt %safe : !scalar -> !scalar
  %normed = torch.aten.mul.Tensor %x, %scale : !token, !scalar -> !token
  %votes = torch.aten.mul.Tensor %normed, %router : !token, !token -> !token
  %logit = torch.aten.sum %votes, %none : !token, !torch.none -> !scalar
  %cooled = torch.aten.div.Scalar %logit, %temperature : !scalar, !torch.float -> !scalar
  %share = torch.aten.softmax.int %cooled, %zero, %none : !scalar, !torch.int, !torch.none -> !scalar
  %up = torch.aten.mm %normed, %w_up : !token, !torch.vtensor<[64,160],f32> -> !hidden
  %gate = torch.aten.mm %normed, %w_gate : !token, !torch.vtensor<[64,160],f32> -> !hidden
  %open = torch.aten.sigmoid %gate : !hidden -> !hidden
  %active = torch.aten.mul.Tensor %up, %open : !hidden, !hidden -> !hidden
  %down = torch.aten.mm %active, %w_down : !hidden, !torch.vtensor<[160,64],f32> -> !token
  %weighted = torch.aten.mul.Tensor %down, %share : !token, !scalar -> !token
  %result = torch.aten.add.Tensor %x, %weighted, %one : !token, !token, !torch.int -> !token
  %logit_squared = torch.aten.mul.Tensor %logit, %logit : !scalar, !scalar -> !scalar
  %loss = torch.aten.mul.Scalar %logit_squared, %penalty : !scalar, !torch.float -> !scalar
  return %result, %loss : !token, !scalar
}
