"""For spark-submit. Takes the arguments of `warcmill purge`."""

import sys

from warcmill.cli import main

if __name__ == "__main__":
    main(["purge", *sys.argv[1:]])
