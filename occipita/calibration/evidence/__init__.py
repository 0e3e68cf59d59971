"""Fit the evidence model to a person's trials."""
