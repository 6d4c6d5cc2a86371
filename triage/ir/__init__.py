"""A structural model of MLIR in generic form, which has one grammar for every dialect."""
