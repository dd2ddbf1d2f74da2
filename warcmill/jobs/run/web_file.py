"""A file on a web server, read through ranges."""

import io
import os
import re
from functools import cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from warcmill.config.settings import Settings
from warcmill.errors import StorageError

_FIRST_WINDOW = 64 << 10
_LARGEST_WINDOW = 16 << 20
# Common Crawl's server answers 503 when it is busy.
_RETRY = Retry(
    5,
    connect=1,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)


class WebFile(io.RawIOBase):
    """Reads ahead by a window that grows while reading is sequential. A server without ranges sends it all, once."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._url, self._settings = url, settings
        self._position = self._window_start = 0
        self._window = memoryview(b"")
        self._size: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size is None:
            self._move_window(1)
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size or 0}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._size is not None and self._position >= self._size:
            return 0
        if not 0 <= self._position - self._window_start < len(self._window):
            self._move_window(len(buffer))
        data = self._window[self._position - self._window_start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _move_window(self, wanted: int) -> None:
        is_sequential = self._position == self._window_start + len(self._window)
        length = min(max(wanted, _FIRST_WINDOW, 4 * len(self._window) * is_sequential), _LARGEST_WINDOW)
        status, content_range, data = self._get(f"bytes={self._position}-{self._position + length - 1}")
        part = re.fullmatch(rf"bytes {self._position}-\d+/(\d+)", content_range)
        if status == 206 and part:
            self._window, self._window_start, self._size = memoryview(data), self._position, int(part[1])
        elif status == 200:
            self._window, self._window_start, self._size = memoryview(data), 0, len(data)
        else:
            raise StorageError(f"{without_secrets(self._url)} answered {status}. Check the address, or try later.")

    def _get(self, byte_range: str) -> tuple[int, str, bytes]:
        fetch = self._settings.fetch
        try:
            with _session(os.getpid()).get(
                self._url,
                headers={"Range": byte_range, "Accept-Encoding": "identity", "User-Agent": self._settings.user_agent},
                stream=True,  # so that a .gz file which is served with a Content-Encoding stays as it is
                timeout=self._settings.timeout,
                verify=fetch.verify_tls and (fetch.local_ca_file or True),
                proxies=dict.fromkeys(("http", "https"), fetch.proxy) if fetch.proxy else None,
            ) as answer:
                return answer.status_code, answer.headers.get("Content-Range", ""), answer.raw.read()
        except (requests.RequestException, HTTPError) as error:
            raise StorageError(
                f"{without_secrets(self._url)} could not be read ({type(error).__name__}). "
                "Check its address and certificate."
            ) from None


def without_secrets(url: str) -> str:
    """A signed or password-protected address must not reach a log."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


@cache
def _session(_pid: int) -> requests.Session:
    session = requests.Session()
    for scheme in "http://", "https://":
        session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
    return session
