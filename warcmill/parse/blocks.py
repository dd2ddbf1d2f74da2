"""Recognises a response that stands in place of the page: a bot check, a demand for payment or a login wall."""

import html
import re
from itertools import islice
from urllib.parse import unquote

from warcmill.parse.html.tree import markup_of
from warcmill.records import Block, Exchange
from warcmill.urls import host_of, resolve_location, target_of

# Headers by which a firewall says so itself, with the values that mean it.
_SAYS_CHALLENGE = {
    "cf-mitigated": ("challenge",),
    "x-amzn-waf-action": ("challenge", "captcha"),
    "x-vercel-mitigated": ("challenge", "deny"),
    "sg-captcha": ("challenge",),
}
_REFUSALS = (401, 403, 405, 429, 503)
_MAX_MARKUP = 300_000
_MAX_CHALLENGE_LINKS, _MAX_CHALLENGE_TEXT, _MAX_BARE_TEXT = 12, 1500, 300
_MAX_WALL_TEXT, _MAX_WALL_PROSE, _MIN_PROSE_LINE = 3000, 600, 80

_LINK = re.compile(b"<a ")
_UNSEEN = re.compile(r"<(script|style|template|svg)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span)\b[^<>]*>")
_TAG = re.compile(r"<[^<>]*>")
_MARGINS = re.compile(r"<(aside|nav|footer)\b.*?(?:</\1|\Z)", re.DOTALL)
_HEADINGS = re.compile(r"<(title|h1|h2|legend)\b[^<>]*>([^<]{0,200})")
_has_password_field = re.compile(rb"""type\s*=\s*["']?password""").search
_acts = re.compile(r"<(?:script|form|iframe)\b|http-equiv=.?refresh").search
_asks_for_proof = re.compile(
    r"""
    (?:verif|confirm|prov|check|mak\w+\ sure|ensur)\w*\ (?:that\ |if\ |whether\ )?you(?:\ are|['’]re)
        \ (?:not\ )?(?:a\ )?(?:real\ )?(?:human|person|robot|bot)\b
    | are\ you\ (?:a\ )?(?:human|robot|bot)\b | (?:think|suspect)s?\ (?:that\ )?you\ (?:are|were)\ a\ (?:ro)?bot
    | (?:checking|verifying)\ (?:your\ browser|your\ connection\ (?:is\ secure|before)|if\ the\ site\ connection)
    | (?:complete|solve|pass)\ (?:the|this)\ (?:security\ check|captcha|challenge)\ (?:below\ )?to
    | (?:human|browser|bot)\ verification | unusual\ traffic\ from | press\ (?:&|and)\ hold\ to\ confirm
    | enable\ javascript\ and\ cookies\ to | ddos\ protection\ by | request\ unsuccessful\.\ incapsula
    | (?:ein\ mensch|kein\ (?:roboter|bot))\ (?:sind|bist) | browser\ wird\ (?:über|ge)prüft
    | vous\ (?:êtes\ (?:un\ )?humain|n['’]êtes\ pas\ un\ robot) | vérification\ de\ votre\ navigateur
    | \b(?:eres|usted\ es|que\ es\ un)\ (?:un\ )?(?:ser\ )?humano\b | no\ (?:eres|es)\ un\ robot
    | você\ (?:é\ humano|não\ é\ um\ robô)
    | (?:sei|essere)\ un\ (?:essere\ umano|robot) | (?:een\ mens|geen\ robot)\ bent | nie\ jesteś\ robotem
    | вы\ (?:не\ робот|человек) | проверка\ (?:вашего\ )?браузера | 人間であること | ロボットではない
    | 是真人 | 人机验证
    """,
    re.VERBOSE,
).search
# What a check's own script or form is called, and the simplest check of all: set a cookie and load the page again.
_loads_a_check = re.compile(
    r"""(?:src|action|id)=["']?[^"'\s<>]{0,200}(?:challenge|captcha|turnstile|anti-?bot|bot-?check|proof-of-work)"""
).search
_reloads = re.compile(r"location\.reload\(|location(?:\.href)?\s*=\s*(?:\w+\.)?location").search
_LOG_IN = (
    r"log(?:ged)?[ -]?[io]n|sign(?:ed)?[ -]?in|anmeld\w+|einloggen|connexion|(?:vous|se) connecter|iniciar? sesión"
    r"|accedi|inloggen|zaloguj\w*|вход|войти|ログイン|登录"
)
_is_a_walls_heading = re.compile(
    rf"(?:^|[|:·»–—-] |please |bitte )(?:{_LOG_IN})(?: required| erforderlich| to .*)?(?:$|[!.]| ?[|:·»–—-] )"
    r"|(?:permission|access) denied|authentication required|members only|password.protected|zugriff verweigert"
).search
_demands_login = re.compile(
    rf"(?:must|need to|have to) (?:be )?(?:{_LOG_IN}) to (?:view|read|see|access|continue)"
    rf"|(?:{_LOG_IN}) to (?:continue|(?:view|read|see|access) th)"
).search
_is_login_url = re.compile(
    r"[/=:._-](?:log[_-]?[io]n|sign[_-]?in|userlogin|servicelogin|anmelden|anmeldung|connexion)(?:$|[/?&;.#])", re.I
).search


def block_of(exchange: Exchange) -> Block | None:
    """What the response stands for, if it is not the page that was asked for."""
    status = exchange.status
    if any(value.lower() in _SAYS_CHALLENGE.get(name.lower(), ()) for name, value in exchange.headers):
        return Block.CHALLENGE
    if status == 402:
        return Block.PAYMENT
    if status in (401, 403, 429) and exchange.header("accept-signature"):
        return Block.SIGNATURE
    if status == 403 and exchange.header("server") == "AkamaiGHost":
        return Block.CHALLENGE
    if status in (302, 303, 307):
        return Block.LOGIN if _leads_to_login(exchange) else None
    is_html = "html" in (exchange.header("content-type") or "html").lower()
    block = _block_in(exchange) if is_html and status in (200, 202, *_REFUSALS) else None
    return block or (Block.LOGIN if status == 401 else None)


def _leads_to_login(exchange: Exchange) -> bool:
    location = resolve_location((exchange.header("location") or "")[:8192], exchange.url)
    if not location or _is_login_url(target_of(exchange.url)):
        return False
    path, _, query = target_of(location).partition("?")
    is_login = _is_login_url(f"{path}?{query}".partition("%")[0]) or host_of(location).startswith("login.")
    # A single sign-on that only looks for a session sends the visitor straight back.
    return bool(is_login) and not re.search(r"gateway=true|prompt=none|passive=true", unquote(query), re.IGNORECASE)


def _block_in(exchange: Exchange) -> Block | None:
    """Nearly every page is cleared by a count and a search, which cost far less than parsing it."""
    body = exchange.body
    if len(body) > _MAX_MARKUP:
        return None
    links = len(list(islice(_LINK.finditer(body), _MAX_CHALLENGE_LINKS + 1))) + body.count(b"<A ", 0, 5000)
    has_few_links = links <= _MAX_CHALLENGE_LINKS
    if not (has_few_links or (b"password" in body and _has_password_field(body))):
        return None
    markup = markup_of(body, exchange.header("content-type")).lower()
    seen = _INLINE_TAG.sub("", _UNSEEN.sub("<br>", markup))
    lines = [line for piece in _TAG.split(seen) if (line := _plain(piece))]
    text, main = " ".join(lines), _MARGINS.sub("<br>", seen)
    is_short = has_few_links and len(text) <= _MAX_CHALLENGE_TEXT
    if is_short and _is_challenge(markup, text, _headings(main), exchange.status):
        return Block.CHALLENGE
    prose = sum(length for length in map(len, lines) if length >= _MIN_PROSE_LINE)
    if len(text) > _MAX_WALL_TEXT or prose > _MAX_WALL_PROSE or not _has_password_field(main.encode()):
        return None
    is_wall = exchange.status != 200 or any(map(_is_a_walls_heading, _headings(main))) or _demands_login(text)
    return Block.LOGIN if is_wall and not _is_login_url(target_of(exchange.url)) else None


def _plain(markup: str) -> str:
    return " ".join(html.unescape(markup).split())


def _headings(markup: str) -> list[str]:
    """The title and the main heading. Any other may be that of a box in the margin."""
    firsts = dict(reversed(_HEADINGS.findall(markup)))
    return [_plain(firsts.get("title", "")), _plain(firsts.get("h1") or firsts.get("h2") or firsts.get("legend", ""))]


def _is_challenge(markup: str, text: str, headings: list[str], status: int) -> bool:
    is_check = _loads_a_check(markup) or ("document.cookie" in markup and _reloads(markup))
    if status != 200:
        return bool(is_check or _asks_for_proof(text))
    # A short form with a captcha in it is a contact page.
    if re.search(r"<textarea|type=.?(?:email|password)", markup):
        return False
    is_bare = len(text) <= _MAX_BARE_TEXT and "<a " not in markup
    # An article may mention such words, but a check has them as its heading or has little else.
    asks = _asks_for_proof(text if is_check or is_bare else "\n".join(headings))
    return bool((asks and _acts(markup)) or (is_check and is_bare))
