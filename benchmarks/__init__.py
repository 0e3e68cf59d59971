"""Timings of each feature, and of the peers. Run them with `python3 start.py benchmark`."""
