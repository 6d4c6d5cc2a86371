"""What reducers share: changes that keep the IR whole."""
