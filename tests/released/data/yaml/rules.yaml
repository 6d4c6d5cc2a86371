version: 1
rules:
  - match: 'Cannot select: \S+ (f\d+) = Constant<'
    kind: llvm-backend
    signature: 'integer constant of type \1'
    meaning: Instruction selection was handed an integer constant with a float type.
  - match: 'error: could not refresh the build cache'
    ignore: true
