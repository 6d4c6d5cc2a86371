"""What users give us and what we give back: inputs and bundles."""
