"""One module for each command, listed in `cli/app.py`. Each imports its work only when it runs, to keep --help fast."""
