"""Web Bot Auth: signs requests by RFC 9421, so that a site can tell our crawler from one that only uses its name."""

import json
import os
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from warcmill import clock
from warcmill.config.settings import SigningSettings
from warcmill.errors import UsageError
from warcmill.textfiles import on_this_machine, read_text_file

DIRECTORY_PATH = ".well-known/http-message-signatures-directory"
DIRECTORY_TYPE = "application/http-message-signatures-directory+json"
# Whoever sees a signature can use it on that host until it expires. It must outlast the wait for a connection.
_LIFETIME = 300
_LABEL = "sig1"

Headers = list[tuple[str, str]]


class SigningKey:
    """An Ed25519 key, with its public half as a JSON Web Key."""

    def __init__(self, private: Ed25519PrivateKey | None = None) -> None:
        self._private = private or Ed25519PrivateKey.generate()
        self._x = _base64url(self._private.public_key().public_bytes_raw())
        self.id = _base64url(sha256(_compact({"crv": "Ed25519", "kty": "OKP", "x": self._x})).digest())  # RFC 7638

    @classmethod
    def read(cls, path: str) -> "SigningKey":
        text = read_text_file(Path(on_this_machine(path)), "signing key")
        try:
            private = serialization.load_pem_private_key(text.strip().encode(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise UsageError(
                f"{path} is not an Ed25519 private key in PEM, with no password. `warcmill keygen` makes one."
            )
        return cls(private)

    def pem(self) -> bytes:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return self._private.private_bytes(*form)

    def sign_request(
        self,
        authority: str,
        directory: str,
        *,
        created: int,
        expires: int,
        nonce: str,
        member: str | None,
        label: str = _LABEL,
    ) -> Headers:
        """The three headers of a request. With a `member`, Signature-Agent is a dictionary, and else a string."""
        agent = f'"{directory}"'
        covered = {'"@authority"': authority, '"signature-agent"' + (f';key="{member}"' if member else ""): agent}
        parameters = f'created={created};keyid="{self.id}";alg="ed25519";expires={expires};nonce="{nonce}"'
        signature = self._sign(label, covered, f'{parameters};tag="web-bot-auth"')
        return [("Signature-Agent", f"{member}={agent}" if member else agent), *signature]

    def directory(self, authority: str, *, created: int, expires: int) -> tuple[bytes, Headers]:
        """The body and headers of the response that publishes the key."""
        body = _compact({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": self.id, "x": self._x, "use": "sig"}]})
        digest = f"sha-256=:{b64encode(sha256(body).digest()).decode()}:"
        parameters = f'created={created};expires={expires};keyid="{self.id}";tag="http-message-signatures-directory"'
        signature = self._sign("binding", {'"@authority";req': authority, '"content-digest"': digest}, parameters)
        return body, [("Content-Type", DIRECTORY_TYPE), ("Content-Digest", digest), *signature]

    def _sign(self, label: str, covered: dict[str, str], parameters: str) -> Headers:
        described = f"({' '.join(covered)});{parameters}"
        base = "\n".join(f"{name}: {value}" for name, value in (covered | {'"@signature-params"': described}).items())
        signature = b64encode(self._private.sign(base.encode())).decode()
        return [("Signature-Input", f"{label}={described}"), ("Signature", f"{label}=:{signature}:")]


class Signer:
    """Signs requests as the settings say. Each has a nonce of its own, so a site may refuse replays."""

    def __init__(self, settings: SigningSettings) -> None:
        if not (settings.key and settings.directory):
            raise UsageError("signing.key and signing.directory go together. `warcmill keygen` prints both.")
        self._key = SigningKey.read(settings.key)
        self._directory = settings.directory
        self._member = _LABEL if settings.form == "draft" else None

    def headers(self, authority: str) -> Headers:
        now, nonce = int(clock.now()), b64encode(os.urandom(64)).decode()
        return self._key.sign_request(
            authority, self._directory, created=now, expires=now + _LIFETIME, nonce=nonce, member=self._member
        )


def _compact(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
