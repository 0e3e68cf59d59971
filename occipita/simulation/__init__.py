"""A simulated participant."""
