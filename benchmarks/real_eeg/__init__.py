"""The parts of `benchmark results`: the recordings, the decoders, and the figures."""
