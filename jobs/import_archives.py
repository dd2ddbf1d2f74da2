"""For spark-submit. Takes the arguments of `warcmill import`."""

import sys

from warcmill.cli import main

if __name__ == "__main__":
    main(["import", *sys.argv[1:]])
