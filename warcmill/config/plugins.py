"""Users' own code, named `module:object` in the configuration."""

import importlib
import os
import sys
from typing import Any

from warcmill.errors import UsageError


def load_plugin(name: str, method: str = "__call__") -> Any:
    """Import the object that `name` stands for, which must have `method`. A class is instantiated."""
    module_name, _, attribute = name.partition(":")
    if not module_name or not attribute:
        raise UsageError(f"The plug-in {name!r} is not of the form module:object, such as my_rules:no_print_views.")
    # Last on the path, so that a stray file in the working folder cannot shadow a library.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        plugin = getattr(importlib.import_module(module_name), attribute)
        plugin = plugin() if isinstance(plugin, type) else plugin
    except Exception as error:
        raise UsageError(
            f"The plug-in {name} could not be loaded ({type(error).__name__}: {error}). "
            "Its module must be installed, on PYTHONPATH or in the current folder."
        ) from error
    if not hasattr(plugin, method):
        raise UsageError(f"The plug-in {name} cannot be called: it has no {method}. See examples/ for one that works.")
    return plugin
