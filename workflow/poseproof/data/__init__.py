"""Skeletons, file readers, datasets and their windows."""
