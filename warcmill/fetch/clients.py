"""The HTTP client that the settings describe."""

from collections.abc import Callable

from warcmill.config.settings import Settings
from warcmill.net.client import HttpClient
from warcmill.net.guard import AddressGuard


def client_for(settings: Settings, may_send: Callable[[], bool] | None = None) -> HttpClient:
    fetch = settings.fetch
    return HttpClient(
        user_agent=settings.user_agent,
        guard=AddressGuard(settings.allow_private, settings.allow_ranges),
        timeout=settings.timeout,
        max_bytes=settings.max_bytes,
        max_connections=fetch.connections,
        headers=fetch.headers,
        proxy=fetch.proxy,
        ca_file=fetch.local_ca_file,
        verify_tls=fetch.verify_tls,
        may_send=may_send,
    )
