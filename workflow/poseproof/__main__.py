import sys

from poseproof.cli import main

sys.exit(main())
