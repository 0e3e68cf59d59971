"""Pictures of signals and results. Each is given plain values, and knows no session."""
