"""The errors that a person can act on. Each message names the cause and the fix; no traceback is shown for them."""


class WarcmillError(Exception):
    """The work failed. Exit status 1."""

    exit_status = 1


class UsageError(WarcmillError):
    """The command line, the configuration or an input file is wrong. Exit status 2."""

    exit_status = 2


class StorageError(WarcmillError):
    """The folder or bucket could not be read or written. What was committed before is intact."""
