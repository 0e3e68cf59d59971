"""Studies: decoders run over people, with their tables, analyses and report."""
