"""From cued trials to a profile."""
