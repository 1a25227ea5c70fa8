"""`python -m maxent_nlp COMMAND`."""

import sys

from maxent_nlp.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
