"""Results for people and scripts: the terminal, JSON and bundles."""
