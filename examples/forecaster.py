"""A small forecaster that works in metres. Copy it to start your own."""

from torch import Tensor, nn

FUTURE_FRAMES = 25


class Drift(nn.Module):
    """Reads the recent steps of all joints, and forecasts how far each moves from the last pose."""

    def __init__(self, joints: int, history_frames: int, width: int = 128) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear((history_frames - 1) * joints * 3, width), nn.GELU(), nn.Dropout(0.3))
        self.output = nn.Linear(width, FUTURE_FRAMES * joints * 3)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, history: Tensor) -> Tensor:
        """From [windows, history_frames, joints, 3] to [windows, 25, joints, 3]."""
        steps = history.diff(dim=1).flatten(1)
        offsets = self.output(self.hidden(50 * steps)) / 50
        return history[:, -1:] + offsets.view(len(history), FUTURE_FRAMES, -1, 3)
