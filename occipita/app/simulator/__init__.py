"""The simulated participant as a live amplifier, in a process of its own."""
