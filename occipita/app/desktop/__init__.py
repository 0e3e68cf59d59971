"""The desktop app. It shows what the engine and the replay give it, and decodes nothing."""
