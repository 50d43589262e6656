from pathlib import Path

import numpy as np
import pytest

from poseproof import PoseproofError, read_motion
from poseproof.data import sample
from poseproof.data.catalog import DATASETS, SPLITS
from poseproof.data.motion import Motion
from poseproof.data.skeleton import Skeleton
from poseproof.data.windows import Windows

DEBIAN_BVH = Path("/usr/share/assimp/models/BVH")
BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Knee
  {
    OFFSET 0 -40 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    JOINT Ankle
    {
      OFFSET 0 -30 0
      CHANNELS 3 Zrotation Xrotation Yrotation
      End Site
      {
        OFFSET 0 0 10
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.0083333
1 90 2 0 0 0 0 0 0 0 0 0
1 90 2 90 0 0 90 90 0 0 0 0
"""
POSITIONS = [[[10, 900, 20], [10, 500, 20], [10, 200, 20]], [[10, 900, 20], [410, 900, 20], [410, 900, -280]]]


@pytest.mark.parametrize(
    "text",
    [BVH, BVH.replace("\n", "\r\n"), BVH.replace("  ", "\t"), "\ufeff" + BVH, BVH.replace("\n", " \n\n"), BVH.strip()],
    ids=["clean", "crlf", "tabs", "bom", "blank lines", "no last newline"],
)
def test_bvh(tmp_path, text):
    (path := tmp_path / "take.BVH").write_bytes(text.encode())
    motion = read_motion(path, units="cm")
    assert motion.positions == pytest.approx(np.array(POSITIONS), abs=1e-3)
    assert (motion.fps, motion.skeleton.joints) == (120, ("Hips", "Left Knee", "Ankle"))
    assert motion.skeleton.parents == (-1, 0, 1)


@pytest.mark.parametrize("kept", [0, 100, 330, 360, len(BVH) - 29, len(BVH) - 8])
def test_a_cut_off_bvh_is_named(tmp_path, kept):
    (path := tmp_path / "take.bvh").write_text(BVH[:kept])
    with pytest.raises(PoseproofError, match=r"take\.bvh"):
        read_motion(path, units="cm")


def test_units_are_never_guessed(tmp_path):
    (path := tmp_path / "take.bvh").write_text(BVH)
    with pytest.raises(PoseproofError, match="does not state its units"):
        read_motion(path)


def test_npz_is_turned_upright_and_scaled(tmp_path):
    np.savez(tmp_path / "take.npz", positions=[[[1, 2, 3]]], fps=50, units="m", up="z", joints=["head"])
    assert read_motion(tmp_path / "take.npz").positions.tolist() == [[[1000, 3000, -2000]]]
    with pytest.raises(PoseproofError, match="states fps as 50"):
        read_motion(tmp_path / "take.npz", fps=25)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"positions": np.zeros((4, 6))}, r"shape \[4, 6\]"),
        ({"positions": np.full((4, 2, 3), np.nan)}, "frame 0 holds NaN"),
        ({"positions": np.zeros((4, 2, 3)), "joints": ["one"]}, "1 joints for positions of 2"),
        ({"a": 1, "b": 2}, "Name the joint positions"),
        ({"positions": np.array({"a": 1})}, "Save plain numbers"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "take.npz", **arrays)
    with pytest.raises(PoseproofError, match=rf"take\.npz.*{message}"):
        read_motion(tmp_path / "take.npz", units="mm", fps=25)


def test_resampling_keeps_slow_motion_and_removes_what_would_alias():
    def wave(hertz, fps):
        return np.sin(2 * np.pi * hertz * np.arange(4 * fps) / fps)[:, None, None] * np.ones(3)

    motion = Motion(wave(1, 120) + wave(24, 120), 120, Skeleton("one", ("joint",))).resampled(25)
    assert motion.positions[10:-10] == pytest.approx(wave(1, 25)[10:-10], abs=0.01)


@pytest.mark.skipif(not DEBIAN_BVH.exists(), reason="needs Debian's assimp-testmodels")
def test_the_sample_derives_from_its_source(tmp_path):
    sample.derive(DEBIAN_BVH, tmp_path)
    for take in sample.TAKES:
        shipped = read_motion(Path(DATASETS["sample"].folder, f"{take}.npz"))
        assert np.abs(read_motion(tmp_path / f"{take}.npz").positions - shipped.positions).max() < 0.1


def test_no_frame_of_the_sample_is_a_target_in_two_splits(sample_clips):
    poses = [{pose.tobytes() for pose in Windows.cut(sample_clips, s).future.flatten(0, 1).numpy()} for s in SPLITS]
    assert min(map(len, poses)) > 100
    assert len(set.union(*poses)) == sum(map(len, poses))
