"""What reducers share: knowledge of the IR's structure, and changes that keep it whole."""
