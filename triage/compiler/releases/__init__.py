"""IREE's releases: which there are, and installing them side by side."""
