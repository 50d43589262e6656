schedule: short
perturb_every: 16
mu_points: 6
datasets:
  sample: {enabled: false}
  h36m:
    skip_takes: [S5/discussion_*, S7/discussion_2, S7/sittingdown_2, S9/discussion_1]
    models: [zero-velocity, constant-velocity, stsgcn, motionmixer, simlpe, simlpe-2023, cistgcn-m16, hardened, hardened-plain]
