"""What every rule runs. As a script beside the package, it finds poseproof with nothing installed."""

import sys

from poseproof.jobs import main

if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
