"""One training loop, and the recipes and augmentation that it is given."""
