"""`reduce --run`. This package needs the extra `[run]`, so only that option imports it."""
