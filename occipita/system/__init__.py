"""The operating system: folders, child processes, LSL's set-up, the log and progress."""
