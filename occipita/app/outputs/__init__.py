"""Where commands go: LSL, JSON, UDP, keys and `listen`. Also speech and alarms."""
