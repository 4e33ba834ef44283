"""`python -m orchestration` is the command `eda`."""

import sys

from orchestration.cli import main

sys.exit(main())
