import sys

from ascendlab.cli import main

sys.exit(main())
