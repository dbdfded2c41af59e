import sys

from hamsift.cli.main import main

sys.exit(main())
