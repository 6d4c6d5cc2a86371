"""Which flag or release is behind a failure, and which flag gets past it."""
