"""Attacks on a history, and transformations of a whole window."""
