"""An SSVEP brain-computer interface."""

__version__ = "0.1.0"
