"""A file on a web server, read through ranges."""

import io
import os
import re
from functools import cache, partial
from typing import Any, BinaryIO

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from warcmill.config.settings import Settings
from warcmill.errors import StorageError
from warcmill.storage.range_reader import RangeReader

_MAX_WINDOW = 16 << 20
# Common Crawl's server answers 503 when it is busy.
_RETRY = Retry(
    5,
    connect=1,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)


def open_web_file(url: str, settings: Settings) -> BinaryIO:
    """A seekable reader. A server without ranges sends the whole file, once."""
    return io.BufferedReader(RangeReader(partial(_read_range, url, settings), _MAX_WINDOW))


def request_options(settings: Settings, headers: dict[str, str]) -> dict[str, Any]:
    """The arguments of a streaming `requests.get` under the crawl's agent, timeout, TLS and proxy settings."""
    fetch = settings.fetch
    return {
        "headers": headers | {"User-Agent": settings.user_agent},
        "stream": True,
        "timeout": settings.timeout,
        "verify": fetch.verify_tls and (fetch.local_ca_file or True),
        "proxies": dict.fromkeys(("http", "https"), fetch.proxy) if fetch.proxy else None,
    }


def _read_range(url: str, settings: Settings, offset: int, length: int) -> tuple[bytes, int, int]:
    headers = {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}
    try:
        with _session(os.getpid()).get(url, **request_options(settings, headers)) as response:
            data = response.raw.read()  # raw, so that a .gz file which is served with a Content-Encoding stays as it is
    except (requests.RequestException, HTTPError) as error:
        raise StorageError(
            f"{without_secrets(url)} could not be read ({type(error).__name__}). Check the URL and its certificate."
        ) from None
    part = re.fullmatch(rf"bytes {offset}-\d+/(\d+)", response.headers.get("Content-Range", ""))
    if response.status_code == 206 and part:
        return data, offset, int(part[1])
    if response.status_code == 200:
        return data, 0, len(data)
    raise StorageError(f"{without_secrets(url)} answered {response.status_code}. Check the URL, or try later.")


def without_secrets(url: str) -> str:
    """A URL without its password and query, which must not reach a log."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


@cache
def _session(_pid: int) -> requests.Session:
    session = requests.Session()
    for scheme in "http://", "https://":
        session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
    return session
