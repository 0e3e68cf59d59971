"""Amplifiers, the recorder and the file readers."""
