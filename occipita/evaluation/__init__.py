"""Baselines, studies and reports."""
