"""`python -m poseproof.benchmark`: time and peak memory of every kind of work, alone or alternating with a peer."""
