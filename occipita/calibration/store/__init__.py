"""A profile's folder on disk."""
