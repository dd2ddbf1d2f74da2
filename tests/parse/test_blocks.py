import pytest

from warcmill.parse.blocks import block_of
from warcmill.records import Exchange

SCRIPT = '<script src="/a.js"></script>'
MENU = "".join(f'<a href="/{number}">Section {number}</a>' for number in range(20))
FORM = '<form><input name="u"><input type="password" name="p"></form>'
PROSE = f"<p>{'The harbour has opened again after the storm. ' * 3}"


def block(body="", status=200, headers=None, path="/story/1"):
    exchange = Exchange(f"http://a.test{path}", "", 0, 0, status=status, body=body.encode())
    exchange.headers = [("Content-Type", "text/html; charset=utf-8"), *(headers or {}).items()]
    return block_of(exchange)


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("challenge", {"status": 403, "headers": {"CF-Mitigated": "challenge"}}),
        ("challenge", {"status": 202, "headers": {"x-amzn-waf-action": "challenge"}}),
        ("challenge", {"status": 403, "headers": {"Server": "AkamaiGHost"}}),
        ("challenge", {"body": f"<title>Making sure you&#39;re not a bot!</title><p>Calculating{SCRIPT}"}),
        ("challenge", {"body": f"<p>Bitte bestätigen Sie, dass Sie <b>ein Mensch</b> sind.{SCRIPT}"}),
        ("challenge", {"body": '<p>Odota hetki<script src="/x/challenge-v2.js"></script>', "status": 202}),
        ("challenge", {"body": "<script>document.cookie = 'k=' + solve(); location.reload();</script>"}),
        ("challenge", {"body": "<h1>Checking your browser</h1>", "status": 503}),
        ("payment", {"status": 402}),
        ("signature", {"status": 429, "headers": {"Accept-Signature": 'sig1=("@authority")'}}),
        ("login", {"status": 401}),
        ("login", {"status": 302, "headers": {"Location": "/accounts/login/?next=/story/1"}}),
        ("login", {"status": 302, "headers": {"Location": "https://login.b.test/authorize?x=1"}}),
        ("login", {"body": f"<title>Sign in | The Paper</title>{MENU}{FORM}"}),
        ("login", {"body": f"<title>Minutes</title>{MENU}<p>You must be logged in to view this page.{FORM}"}),
    ],
)
def test_blocks(kind, response):
    assert block(**response) == kind


@pytest.mark.parametrize(
    "response",
    [
        {"body": f"<title>Are you a robot?</title>{MENU}<p>Why sites verify that you are human.{SCRIPT}"},
        {"body": f"<h1>Are you a robot?</h1><p>{'Sites like to ask, and here is why. ' * 60}{SCRIPT}"},
        {"body": "<h1>Are you a robot?</h1><p>A poem."},
        {"body": '<form><textarea></textarea></form><script src="https://b.test/recaptcha/api.js"></script>'},
        {"body": f'<div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>{SCRIPT}'},
        {"body": f"<title>Opening hours</title><h1>Opening hours</h1>{MENU}<h2>Log in</h2>{FORM}"},
        {"body": f"<title>Log in</title>{FORM}", "path": "/login"},
        {"body": f"<h1>Captchas</h1><p>Nobody likes to prove you are human.{PROSE * 4}{SCRIPT}"},
        {"body": f"<h1>Press and hold the button</h1><p>Start by checking your connection.{SCRIPT}"},
        {"body": f"<h1>Errar es humano</h1><p>Valores humanos{SCRIPT}"},
        {"body": "<h1>Contact</h1><form><textarea></textarea><label>Are you human? 2 + 3 =</label></form>"},
        {"body": f"<title>News</title>{MENU}<aside><h2>Log in</h2>{FORM}</aside><h1>News</h1>"},
        {"body": f"<title>News</title>{MENU}<div><h2>Log in</h2>{FORM}</div><h1>News</h1>"},
        {"body": f"<h1>Mend: permission denied</h1>{MENU}{PROSE * 6}<p>Log in to see the comments{FORM}"},
        {"status": 302, "headers": {"Location": "/how-to-login-safely"}},
        {"status": 302, "headers": {"Location": "/cas/login?gateway=true"}},
        {"status": 403, "body": "<h1>Forbidden</h1>"},
        {"status": 429},
    ],
)
def test_pages_and_plain_errors_are_no_blocks(response):
    assert block(**response) is None
