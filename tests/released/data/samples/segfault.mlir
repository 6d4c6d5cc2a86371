// RUN: iree-compile %s --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=x86-64-v3
// A beamformer estimates its microphones' complex covariance and keeps the lower triangle.
// Lowering `tril` on complex numbers to Linalg dereferences a null value.
!frames = !torch.vtensor<[8,200],f32>
!pairs = !torch.vtensor<[8,200,2],f32>
!spectrum = !torch.vtensor<[8,200],complex<f32>>
!covariance = !torch.vtensor<[8,8],complex<f32>>
!parts = !torch.vtensor<[8,8,2],f32>
func.func @spatial_features(%bins: !pairs, %speech_logits: !frames, %history: !parts) -> (!parts, !torch.vtensor<[8],f32>) {
  %none = torch.constant.none
  %false = torch.constant.bool false
  %zero = torch.constant.int 0
  %one = torch.constant.int 1
  %two = torch.constant.int 2
  %frame_count = torch.constant.int 200
  %forget = torch.constant.float 0.95
  %floor = torch.constant.float 1.0e-08
  %speech = torch.aten.sigmoid %speech_logits : !frames -> !frames
  %mask = torch.aten.unsqueeze %speech, %two : !frames, !torch.int -> !torch.vtensor<[8,200,1],f32>
  %masked = torch.aten.mul.Tensor %bins, %mask : !pairs, !torch.vtensor<[8,200,1],f32> -> !pairs
  %signal = torch.aten.view_as_complex %masked : !pairs -> !spectrum
  %by_frame = torch.aten.transpose.int %signal, %zero, %one : !spectrum, !torch.int, !torch.int -> !torch.vtensor<[200,8],complex<f32>>
  %products = torch.aten.mm %signal, %by_frame : !spectrum, !torch.vtensor<[200,8],complex<f32>> -> !covariance
  %lower = torch.aten.tril %products, %zero : !covariance, !torch.int -> !covariance
  %real = torch.aten.view_as_real %lower : !covariance -> !parts
  %average = torch.aten.div.Scalar %real, %frame_count : !parts, !torch.int -> !parts
  %decayed = torch.aten.mul.Scalar %history, %forget : !parts, !torch.float -> !parts
  %updated = torch.aten.add.Tensor %decayed, %average, %one : !parts, !parts, !torch.int -> !parts
  %squares = torch.aten.mul.Tensor %masked, %masked : !pairs, !pairs -> !pairs
  %inner_axes = torch.prim.ListConstruct %one, %two : (!torch.int, !torch.int) -> !torch.list<int>
  %power = torch.aten.sum.dim_IntList %squares, %inner_axes, %false, %none : !pairs, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[8],f32>
  %audible = torch.aten.clamp_min %power, %floor : !torch.vtensor<[8],f32>, !torch.float -> !torch.vtensor<[8],f32>
  %loudness = torch.aten.log %audible : !torch.vtensor<[8],f32> -> !torch.vtensor<[8],f32>
  return %updated, %loudness : !parts, !torch.vtensor<[8],f32>
}
