"""From raw samples and frames to a `Signal`: rate, filters, gain and light."""
