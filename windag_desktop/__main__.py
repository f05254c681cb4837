"""`python -m windag_desktop` is the `windag` command."""

import sys

from windag_desktop.cli.main import main

sys.exit(main())
