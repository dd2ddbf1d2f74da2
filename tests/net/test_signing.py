"""Web Bot Auth. The vectors are those of draft-ietf-webbotauth-httpsig-protocol, with the key of RFC 9421, B.1.4."""

import gzip
import json
import stat
from base64 import urlsafe_b64decode
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from http_message_signatures import HTTPMessageVerifier, HTTPSignatureKeyResolver, InvalidSignature, algorithms
from requests.structures import CaseInsensitiveDict

from tests.support.crawling import open_driver, run_crawl
from tests.support.reporting import json_of, warcmill
from tests.support.webs import BRISK
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.errors import UsageError
from warcmill.net.signing import SigningKey

KEY = SigningKey(
    Ed25519PrivateKey.from_private_bytes(urlsafe_b64decode("n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU="))
)
KEY_ID = "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U"


@pytest.mark.parametrize(
    ("member", "expires", "nonce", "signature"),
    [
        (
            "agent2",
            4889289600,
            "n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==",
            "RdNFx5Bj6au3YgAMQL/RzmUlZE8QZLIaXGRpw985hWnwPfMxT228NMk6ehRS1PSl4e8PhbNZACSanGdhEwYCCg==",
        ),
        (
            None,
            1735693200,
            "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==",
            "jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==",
        ),
    ],
)
def test_the_drafts_requests(member, expires, nonce, signature):
    times = {"created": 1735689600, "expires": expires}
    headers = KEY.sign_request(
        "example.com", "https://signature-agent.test", **times, nonce=nonce, member=member, label="sig2"
    )
    assert dict(headers)["Signature"] == f"sig2=:{signature}:"
    assert dict(headers)["Signature-Agent"] == f"{member}=" * bool(member) + '"https://signature-agent.test"'


def test_the_drafts_directory():
    body, headers = KEY.directory("signature-agent.test", created=1735689600, expires=4889289600)
    assert json.loads(body)["keys"][0]["kid"] == KEY_ID
    assert dict(headers)["Content-Digest"] == "sha-256=:CADMT2aBdV/rqQr/NIru64ERQkCobVvllA4V0fLFDu0=:"
    signature = "l6P8R67tm3kujAxbHWio7ll01qrEZ0dKD/WWlGhNYEmTnFZM8Wt0VQ9zqGfvo7T/UMkBxsigzChM1Gpz7gOVBg=="
    assert dict(headers)["Signature"] == f"binding=:{signature}:"


class Published(HTTPSignatureKeyResolver):
    def __init__(self, path):
        with open(path) as file:
            self._keys = {key["kid"]: key["x"] for key in json.load(file)["keys"]}

    def resolve_public_key(self, key_id):
        return Ed25519PublicKey.from_public_bytes(urlsafe_b64decode(self._keys[key_id] + "="))


@pytest.mark.parametrize("form", ["draft", "cloudflare"])
def test_another_library_verifies_every_request_of_a_crawl_by_the_published_key(tmp_path, form):
    made = json_of("keygen", "bot.example", "--out", tmp_path / "key")
    signing = {"signing.key": made["key"], "signing.directory": "https://bot.example/", "signing.form": form}
    with LoopbackWeb({"a.test": static_site({"/": links("/1"), "/1": links()})}) as web:
        run_crawl(tmp_path / "crawl", web, BRISK | signing)
    verifier = HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=Published(made["directory"]))
    assert len(web.log) == 3
    for one in web.log:
        request = SimpleNamespace(
            method="GET", url=web.url("a.test", one.target), headers=CaseInsensitiveDict(one.headers)
        )
        assert verifier.verify(request)[0].parameters["tag"] == "web-bot-auth"
        request.url = web.url("b.test")
        with pytest.raises(InvalidSignature):
            verifier.verify(request)
    (archive,) = (tmp_path / "crawl").glob("crawl-data/*/segments/*/warc/*")
    assert gzip.decompress(archive.read_bytes()).count(b"Signature: [masked]") == 2


def test_keygen_keeps_a_key_and_keeps_it_private(tmp_path):
    first, second = (json_of("keygen", "https://bot.example", "--out", tmp_path) for _ in range(2))
    assert first["key_id"] == second["key_id"]
    assert stat.S_IMODE((tmp_path / "private.pem").stat().st_mode) == 0o600
    assert warcmill("keygen", "http://bot.example/keys", "--out", tmp_path).status == 2


@pytest.mark.parametrize(("directory", "words"), [(None, "go together"), ("https://b.test", "not an Ed25519")])
def test_unusable_settings_are_refused(tmp_path, directory, words):
    (tmp_path / "key.pem").write_text("no key")
    with LoopbackWeb({}) as web, pytest.raises(UsageError, match=words):
        open_driver(tmp_path, web, {"signing.key": str(tmp_path / "key.pem"), "signing.directory": directory})
