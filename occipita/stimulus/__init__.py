"""The presenter and the display check."""
