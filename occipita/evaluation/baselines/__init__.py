"""The classical SSVEP decoders, and what turns any window classifier into a scorer."""
