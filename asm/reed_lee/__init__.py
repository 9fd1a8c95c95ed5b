"""Acoustic segment models (Reed and Lee, 2009)."""
