"""What any program needs from the machine: processes, scratch space, files and text."""
