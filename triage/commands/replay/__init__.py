"""Tries a bundle again, to see whether it still shows its failure."""
