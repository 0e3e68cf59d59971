"""The evidence model: log-likelihood ratios of each target against the background."""
