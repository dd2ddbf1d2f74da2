"""The `sites` settings as a table, for the queries that need them."""

from collections.abc import Iterable

import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.schemas import TEXT

_SCHEMA = pa.schema(
    {"host": TEXT, "site_delay": pa.float64(), "site_max_pages": pa.int64(), "site_interval": pa.int64()}
    | {"ignore_robots": pa.bool_()}
)


def site_table(settings: Settings, hosts: Iterable[str]) -> pa.Table:
    """A row for each of the hosts that has settings of its own. They are not gone through if no site has any."""
    sites = ((host, settings.site(host)) for host in (hosts if settings.sites else ()))
    rows = [
        (host, site.delay, site.max_pages, site.interval and round(site.interval), site.ignore_robots)
        for host, site in sites
        if site.model_fields_set
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA) if rows else _SCHEMA.empty_table()


def sites_among(settings: Settings, *tables: pa.Table) -> pa.Table:
    """`site_table` for the hosts in the tables' rows."""
    hosts = (host for table in tables for host in table["host"].unique().to_pylist())
    return site_table(settings, set(hosts) if settings.sites else ())
