"""The frame counts that every part agrees on."""

FUTURE_FRAMES = 25
"""Length of every forecast."""

HISTORY_FRAMES = 50
"""The longest history that a built-in forecaster reads. Test windows leave room for it, so all share their targets."""

REFERENCE_FRAMES = 10
"""The last observed frames that fix a window's height, centroid and extent, whatever the model reads."""
