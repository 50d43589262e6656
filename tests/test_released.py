"""Files that an earlier release stored still open whole."""

from pathlib import Path

import numpy as np
import pytest

from poseproof import load_model
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows

RELEASED = Path(__file__).parent / "golden/released"


def test_clips_and_weights_of_format_1(sample_clips):
    clips, model = Clips.load(RELEASED / "clips-1.safetensors"), load_model("ltd", RELEASED / "weights-1.safetensors")
    assert clips.skeleton == model.skeleton == sample_clips.skeleton
    forecast = model(Windows.cut(clips, "test").history).detach().numpy()
    assert forecast == pytest.approx(np.load(RELEASED / "forecast-1.npy"), abs=0.01)
