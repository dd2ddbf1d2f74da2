"""URLs: from a link as written to a CrawlDB key, and the rules that keep a URL out."""

from warcmill.urls.hosts import (
    enclosing_names,
    host_key,
    is_address,
    is_sensible_host,
    named_hosts,
    parse_host,
    registered_domain,
    www_twin,
)
from warcmill.urls.normalising import (
    DEFAULT_DROP_PARAMETERS,
    NORMALISER_VERSION,
    KeyRules,
    Normaliser,
    normalise_escapes,
)
from warcmill.urls.resolving import authority_of, host_of, origin_of, port_of, resolve, resolve_location, target_of
from warcmill.urls.rules import UrlRule, UrlRules
from warcmill.urls.traps import TrapLimits, has_date, is_calendar_step

__all__ = [
    "DEFAULT_DROP_PARAMETERS",
    "NORMALISER_VERSION",
    "KeyRules",
    "Normaliser",
    "TrapLimits",
    "UrlRule",
    "UrlRules",
    "authority_of",
    "enclosing_names",
    "has_date",
    "host_key",
    "host_of",
    "is_address",
    "is_calendar_step",
    "is_sensible_host",
    "named_hosts",
    "normalise_escapes",
    "origin_of",
    "parse_host",
    "port_of",
    "registered_domain",
    "resolve",
    "resolve_location",
    "target_of",
    "www_twin",
]
