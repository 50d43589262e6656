"""`poseproof audit`."""

import math
import sys
from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from poseproof.cli.declared import checked_output, reading_settings
from poseproof.cli.models import chosen
from poseproof.constants import BASELINE, OVERALL
from poseproof.data.clips import Clips
from poseproof.data.own.folder import read_folder
from poseproof.data.windows import Windows
from poseproof.devices import choose_device
from poseproof.errors import PoseproofError, listing, require_known
from poseproof.evaluation import evaluate
from poseproof.files import write_text
from poseproof.models.own.vetting import vet
from poseproof.models.registry import described
from poseproof.models.storing import load_stored
from poseproof.report.audit_page import THREATS, audit_page, threat_rows
from poseproof.report.layout import as_csv, number
from poseproof.robustness.auditing import audit
from poseproof.scenes import illustrated

EXCEEDED = 1


def run(options: Namespace) -> int:
    folder, (settings, takes) = options.recordings, reading_settings(options)
    page = checked_output(options.output, (".html",), folder)
    table = checked_output(page.with_suffix(".csv"), (".csv",), folder)
    if table.resolve().is_relative_to(folder.resolve()):
        raise PoseproofError(f"{table} would lie among the recordings. Give an --output outside {folder}.")
    for threat in options.threat or ():
        require_known("--threat", threat, THREATS)
    page.parent.mkdir(parents=True, exist_ok=True)
    choice, device = chosen(options, settings.world), choose_device(options.device)
    takes["skip_takes"] = [*takes.get("skip_takes", ()), *(options.skip_takes or ())]
    clips = read_folder("recordings", folder, settings.unsplit, like=choice.like, **takes)
    model = choice.load(clips.skeleton).to(device)
    clips = _unseen(clips, model.facts.get("seen", ()), options.include_seen)
    print(*clips.notes, sep="\n", file=sys.stderr)
    windows = Windows.cut(clips, "test").to(device)
    if choice.own:
        vet(model, windows, finished=True)

    attacked = windows[:: math.ceil(len(windows) / options.windows)]
    rows = threat_rows(audit(model, attacked, epsilon=options.epsilon, steps=options.steps, restarts=options.restarts))
    compared = {choice.title: model, described(BASELINE).title: load_stored(BASELINE, None)}
    errors = {title: evaluate(forecaster, windows) for title, forecaster in compared.items()}
    verdict, exceeded = _verdict(rows, options.threat, options.fail_above)
    write_text(table, as_csv(rows))
    about = {"title": choice.title, "folder": folder.resolve().name, "verdict": verdict, "exceeded": exceeded}
    about |= {"facts": model.facts, "clips": clips, "windows": len(windows), "attacked": len(attacked)}
    overall = {title: own[own.action == OVERALL] for title, own in errors.items()}
    write_text(page, audit_page(rows, overall, illustrated(model, windows), **about, effort=options))
    shown = rows[["threat", "budget", "worst_mm", "zero_velocity_mm"]]
    print(shown.to_string(index=False, float_format=number), verdict, f"Wrote {page} and {table}.", sep="\n")
    return EXCEEDED * exceeded


def _unseen(clips: Clips, seen: Collection[str], include: bool) -> Clips:
    """A forecaster's error on what it was trained on says little about anything else."""
    if not (names := [clip.name for clip in clips.clips if clip.source in seen]):
        return clips
    if include:
        return replace(clips, notes=[*clips.notes, f"The model was trained on {listing(names)}, which flatters it."])
    if len(names) == len(clips.clips):
        raise PoseproofError("the model was trained on all of these recordings. Give others, or --include-seen.")
    notes = [*clips.notes, f"Left out, because the model was trained on them: {listing(names)}."]
    return Clips.of(clips.dataset, clips.skeleton, [c for c in clips.clips if c.source not in seen], (), notes)


def _verdict(rows: pd.DataFrame, threats: Collection[str] | None, limit: float | None) -> tuple[str, bool]:
    """`smallest` adds a fixed error with no budget, so it counts only when it is asked for."""
    if absent := set(threats or ()) - set(rows.threat):
        raise PoseproofError(f"--threat {listing(sorted(absent))} does not apply to these joints. Choose another.")
    counted = rows[rows.threat.isin(threats) if threats else rows.threat != "smallest"]
    worst = counted.iloc[counted.worst_mm.fillna(math.inf).argmax()]
    among = f" among {listing(threats)}" if threats else ""
    text = f"The highest error{among} is {number(worst.worst_mm)} mm ({worst.threat})"
    if limit is None:
        return f"{text}.", False
    exceeded = not worst.worst_mm <= limit
    return f"{text}, {'above' if exceeded else 'within'} the limit of {limit:g} mm.", exceeded
