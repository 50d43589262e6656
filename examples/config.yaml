forecasters:
  drift:
    factory: forecaster.py:Drift
    units: m
    history_frames: 10
    options: {width: 128}
