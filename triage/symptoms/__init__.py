"""What makes a case interesting: one file for each symptom, and wrappers that fit any of them."""
