"""Runs a bundle again from its data. The bundle may be a stranger's, so its scripts never run."""
