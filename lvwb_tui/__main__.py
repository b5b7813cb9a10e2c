import sys

from lvwb_tui.cli import main

sys.exit(main())
