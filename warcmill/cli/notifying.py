"""Where `watch` sends its news: a webhook, or any service that apprise knows. Their URLs hold secrets."""

import hashlib
import html
from dataclasses import dataclass, field
from typing import Any

import requests
from requests.adapters import HTTPAdapter, Retry

from warcmill.errors import UsageError, WarcmillError
from warcmill.urls import host_of, resolve

_TIMEOUT = 30
# Only where the receiver has surely not taken the message. After a lost answer, the next run tells it again.
_RETRY = Retry(
    3,
    read=0,
    other=0,
    allowed_methods=None,
    status_forcelist=(429, 503),
    backoff_factor=1,
    respect_retry_after_header=False,
)


@dataclass(frozen=True)
class Receiver:
    """One value of --notify."""

    url: str = field(repr=False)

    def __post_init__(self) -> None:
        if not (resolve(self.url) if self._is_webhook else self._service()):
            raise UsageError(
                "A value of --notify is no webhook and no service that apprise knows. Write one such as "
                "https://example.com/hook or mailtos://user:password@example.com."
            )

    @property
    def id(self) -> str:
        """What the crawl knows it by. The hash is slow, since the URL may hold a weak password."""
        return hashlib.pbkdf2_hmac("sha256", self.url.encode(), b"warcmill watch", 200_000, 8).hex()

    def send(self, title: str, text: str, news: dict[str, Any], key: str) -> None:
        """Raises WarcmillError if it did not arrive. `key` is the same if the same news is sent again."""
        if not self._is_webhook:
            if not self._service().notify(text, title, body_format="text"):
                raise WarcmillError(
                    f"The notification to {self.url.partition(':')[0]}:// failed. Try its URL with `apprise -vv`."
                )
            return
        # Chat services read `text`, and would take a crawled <!channel> for a command.
        document = {"text": html.escape(f"{title}\n{text}", quote=False), **news}
        with requests.Session() as session:
            session.adapters["https://"] = session.adapters["http://"] = HTTPAdapter(max_retries=_RETRY)
            try:
                headers = {"Idempotency-Key": key}
                answer = session.post(self.url, json=document, headers=headers, timeout=_TIMEOUT, allow_redirects=False)
                problem = None if 200 <= answer.status_code < 300 else f"HTTP {answer.status_code}"
            except requests.RequestException as error:
                problem = (
                    "HTTP 429 or 503" if isinstance(error, requests.exceptions.RetryError) else type(error).__name__
                )
        if problem:
            raise WarcmillError(f"The webhook on {host_of(resolve(self.url) or '')} failed ({problem}).")

    @property
    def _is_webhook(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    def _service(self) -> Any:
        try:
            from apprise import Apprise
        except ImportError:
            raise UsageError(
                "--notify with anything but an http:// or https:// URL needs apprise: pip install apprise"
            ) from None
        return Apprise(self.url)
