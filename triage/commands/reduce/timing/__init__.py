"""The reduction and the bundle of a program whose generated code is slow."""
