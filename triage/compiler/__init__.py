"""Finding and running the compiler under test."""
