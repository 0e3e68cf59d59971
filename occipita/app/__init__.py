"""The command line, the engine, the outputs and the desktop app."""
