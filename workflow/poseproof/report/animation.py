"""The data that the web page's player draws."""

from typing import Any

import numpy as np

from poseproof.constants import FUTURE_FRAMES, OVERALL, REFERENCE_FRAMES
from poseproof.data.kinematics import Array
from poseproof.data.skeleton import Skeleton
from poseproof.models.registry import MODELS
from poseproof.report.items import SHOWN_EPSILONS
from poseproof.report.layout import number
from poseproof.report.poses import flattened, parts, scene_error
from poseproof.report.results import Results


def animation(results: Results) -> dict[str, Any]:
    """Poses are whole mm in the plane of the screen, with the middle of the truth at the origin."""
    illustrations = results.arrays("illustration")
    arrays, facts = next(iter(illustrations.values()))
    skeleton = Skeleton.from_dict(facts["skeleton"])
    recorded = flattened(arrays["recorded"], skeleton)[:-FUTURE_FRAMES]
    centre = (recorded.min((0, 1)) + recorded.max((0, 1))) / 2

    def placed(scene: Array) -> list[Any]:
        return [part.tolist() for part in parts((flattened(scene, skeleton) - centre).round().astype(int))]

    def played(scene: Array) -> dict[str, Any]:
        history, _, forecast = placed(scene)
        return {"history": history, "forecast": forecast, "error": number(scene_error(scene, skeleton), ".0f")}

    names = ["recorded", *(f"attacked {epsilon:g}" for epsilon in SHOWN_EPSILONS)]
    return {
        "action": facts["actions"][0],
        "bones": skeleton.bones,
        "span": 1.4 * float(np.ptp(recorded, axis=(0, 1)).max()),
        "observed": REFERENCE_FRAMES,
        "frameMs": float(results.summary[results.summary.action == OVERALL].true_horizon_ms.max()) / FUTURE_FRAMES,
        "truth": placed(arrays["recorded"])[1],
        "epsilons": SHOWN_EPSILONS,
        "first": next((i for i, model in enumerate(illustrations) if MODELS[model].has_weights), 0),
        "models": [
            {"title": results.titles[model], "scenes": [played(scenes[name]) for name in names]}
            for model, (scenes, _) in illustrations.items()
        ],
    }
