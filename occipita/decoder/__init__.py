"""From raw samples and frames to probabilities and commands. No torch, LSL, Qt or threads."""
