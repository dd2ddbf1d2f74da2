import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tests.support.crawling import loopback_flags
from tests.support.inline_cli import command_line
from warcmill.cli.demo import LoopbackWeb, html, static_site, text

TERMS = (
    "Payment is due within thirty days of the invoice. " * 8
    + "Send it to account {account} at the Harbour Bank. "
    + "Goods remain ours until they are paid for in full. " * 8
)


@pytest.fixture
def hook():
    state = SimpleNamespace(posts=[], statuses=[], keys=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            document = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = state.statuses.pop(0) if state.statuses else 200
            state.posts += [(self.path, document)] * (status == 200)
            state.keys += self.headers.get_all("Idempotency-Key", [])
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield state
        server.shutdown()


@pytest.fixture
def shop(capsys, tmp_path):
    state = SimpleNamespace(account="DE11 2233", form="/form-1.pdf", is_down=False, run=command_line(capsys, tmp_path))

    def site(request):
        if state.is_down in (True, request.target) and request.target != "/robots.txt":
            return text("Forbidden", 403)
        terms = f"<title>Terms</title><h1>Terms</h1><p>{TERMS.format(account=state.account)}"
        form = f'<a href="{state.form}" rel="nofollow">the form</a>'
        front = f'<title>Shop</title><p>Read <a href="/terms">the terms</a> and {form}.'
        return static_site({"/": html(front), "/terms": html(terms)})(request)

    with LoopbackWeb({"shop.test": site}) as web:
        lean = "--delay=0", "--set=discovery.sitemaps=false", "--set=auto.dedup=false", "--set=auto.index=false"
        state.watch = lambda *flags: state.run("watch", *web.seeds, *loopback_flags(web), *lean, *flags)
        yield state


def test_a_change_reaches_each_receiver_exactly_once(shop, hook, tmp_path):
    flags = "--notify", f"http://{hook.address}/secret-path", "--notify", f"json://{hook.address}/apprise"
    assert [shop.watch(*flags), shop.watch(*flags), hook.posts] == [(0, "", ""), (0, "", ""), []]
    shop.account, hook.statuses = "DE99 <!channel>".replace("<", "&lt;"), [500]
    failed = shop.watch(*flags)
    assert (failed.status, "HTTP 500" in failed.err, "secret-path" in failed.err) == (1, True, False)
    hook.statuses = [429]
    assert [shop.watch(*flags), shop.watch(*flags)] == [(0, "", "")] * 2
    (first, by_apprise), (second, posted) = hook.posts
    assert (first, second, "account DE99" in by_apprise["message"]) == ("/apprise", "/secret-path", True)
    assert hook.keys == hook.keys[:1] * 3
    (change,) = posted["changes"]
    assert ("account DE11 2233 at" in change["old"], "account DE99 <!channel> at" in change["new"]) == (True, True)
    assert "DE99 &lt;!channel&gt;" in posted["text"]
    assert "secret-path" not in (tmp_path / "control/watch.json").read_text()


def test_a_site_that_is_down_is_told_once_and_hides_no_change(shop):
    shop.watch()
    shop.is_down = True
    assert "could not be read: HTTP 403" in shop.watch().out
    assert shop.run("changes", "--exit-code").status == 2
    assert shop.watch().out == ""
    shop.is_down, shop.form = False, "/form-2.pdf"
    told = shop.watch().out
    assert all(words in told for words in ("can be read again", "link (the form)", "/form-1.pdf", "/form-2.pdf"))
    assert shop.run("changes", "--exit-code", "--since=1h").status == 1
    assert (shop.watch().out, shop.run("changes", "--exit-code").status) == ("", 0)


def test_one_failing_page_hides_no_outage(shop):
    shop.watch()
    for shop.is_down in "/terms", True:
        assert ("HTTP 403" in shop.watch().out, shop.watch().out) == (True, "")


def test_a_wrong_receiver_is_refused_before_any_request(shop, tmp_path):
    result = shop.watch("--notify", "nonsense://user:hunter2@example.com")
    assert (result.status, "hunter2" in result.err, list(tmp_path.iterdir())) == (2, False, [])
