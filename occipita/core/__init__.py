"""Types and helpers that every package shares: frames, recordings, channels, time, errors."""
