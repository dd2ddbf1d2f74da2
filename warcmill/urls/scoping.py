"""How much of the web a seed, or the target of its redirect, brings into each scope.

A prefix is a path without its last slash, so "" is a whole host. It matches by whole segments.
"""

import re
from collections.abc import Container
from typing import NamedTuple

from warcmill.urls.hosts import is_address, registered_domain
from warcmill.urls.resolving import host_of, target_of

# Where each subdomain or first folder is somebody else's site. The public suffix list has many more, such as
# blogspot.com and github.io, whose subdomains are therefore registered domains already.
PLATFORMS = frozenset(
    """ameblo.jp bandcamp.com beehiiv.com behance.net bitbucket.org blog.fc2.com blogger.com bsky.app canalblog.com
    carrd.co codeberg.org dev.to deviantart.com dreamwidth.org ebay.com etsy.com eventbrite.com facebook.com
    fandom.com fc2.com flickr.com ghost.io gitbook.io github.com gitlab.com godaddysites.com google.com hashnode.dev
    hatenablog.com instagram.com itch.io jimdo.com jimdofree.com jimdosite.com linkedin.com linktr.ee livedoor.jp
    livejournal.com medium.com meetup.com micro.blog naver.com neocities.org note.com over-blog.com patreon.com
    pinterest.com reddit.com seesaa.net soundcloud.com sourceforge.net squarespace.com substack.com t.me threads.net
    tiktok.com tistory.com tripod.com tumblr.com twitch.tv twitter.com typepad.com vimeo.com vk.com webnode.com
    weebly.com wikidot.com wordpress.com write.as x.com yelp.com youtube.com
    """.split()  # noqa: SIM905
)
_OWN_HOSTS = ("www", "m", "web", "mobile", "blog", "sites")  # of a platform, and no member's
# The folders under which platforms keep their members.
_MEMBERS = frozenset(
    """biz c channel company domain domains group groups in member members o org p page pages people photos profile
    profiles projects r s school shop shops site sites store stores u user users view
    """.split()  # noqa: SIM905
)
_is_page = re.compile(r".*\.(?:[sx]?html?|php\d?|aspx?|jsp|cfm|cgi|pl|do|xml|gz|rss|pdf|txt|md)", re.I).fullmatch
_is_home = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?){0,2}(?:/(?:home|homepage|index|default|start|startseite|main|welcome|accueil|inicio"
    r"|portal|web|cms|wp|blog|news|wiki|main_page)(?:\.\w+)?){0,2}/?",
    re.IGNORECASE,
).fullmatch
_CAME_FROM = re.compile(r"[?&]\w*(?:from|ref|source|src|redirect)\w*=[^&]*")
_find_cuts = re.compile(r"[/?&;]|$").finditer


class Reach(NamedTuple):
    """What one URL brings into scope."""

    folder: str  # the prefix under `--scope prefix`
    own: str | None  # On a host that others share, the prefix under the wider scopes. None if they are not narrowed.


def reach_of(url: str, seed: str | None = None, referrer: str | None = None) -> Reach:
    """The reach of a seed, or of a URL to which `seed` has led by redirects, the last from `referrer`."""
    if seed is None:
        return Reach(_folder(url, may_be_folder=True), _members_part(url))
    # Once a redirect has landed on a profile, the platform's own redirects must not widen that.
    has_landed = referrer and _domain(referrer) == _domain(url) and _moved_part(referrer, seed) is not None
    own = _profile(url, seed) if has_landed else _moved_part(url, seed)
    before, path = _folder(seed, may_be_folder=True), _path(url)
    folder = _folder(url, may_be_folder=path.endswith(before)) if before else own or ""
    is_wider = len(folder) < len(own or "") or (host_of(url) == host_of(seed) and before.startswith(f"{folder}/"))
    return Reach((own or target_of(url)) if is_wider else folder, own)


def is_within(url: str, prefixes: Container[str]) -> bool:
    """Whether a URL lies under one of its host's prefixes."""
    target = target_of(url)
    return any(target[: cut.start()] in prefixes for cut in _find_cuts(target))


def _folder(url: str, *, may_be_folder: bool) -> str:
    """`/docs` is taken for a folder, and `/docs/index.html` for a page in one."""
    path = _path(url)
    return path.removesuffix("/") if may_be_folder and not _is_page(path) else path.rpartition("/")[0]


def _members_part(url: str) -> str | None:
    """The prefix of a URL that plainly is one member's on a shared host."""
    host, segments = host_of(url), _path(url).split("/")
    for number, segment in enumerate(segments[:3]):
        if segment.startswith(("~", "@", "%40")):
            return "/".join(segments[: number + 1])
    domain = registered_domain(host)
    if domain not in PLATFORMS:
        return None
    if host != domain and host.removesuffix(f".{domain}") not in _OWN_HOSTS:
        return ""
    return _profile(url, url) if segments[1] else None


def _moved_part(url: str, seed: str) -> str | None:
    """None if a seed's whole site seems to have moved to the URL's domain. Otherwise the prefix that is the seed's."""
    host, path, domain = host_of(url), _path(url), _domain(url)
    if _label(url) == _label(seed) and not is_address(host):
        own = _members_part(seed)
        return None if own is None else (own and _profile(url, seed))
    # A dealer's page names the domain that is for sale.
    if _domain(seed) in _CAME_FROM.sub("", target_of(url).lower()).removeprefix(target_of(seed).rstrip("/")):
        return _profile(url, seed)
    if (own := _members_part(url)) is not None:
        return own
    if _members_part(seed) or not (_is_home(path) or (_path(seed) != "/" and path.endswith(_path(seed)))):
        return None if path == "/" else _profile(url, seed)
    return None if host in (domain, f"www.{domain}") else ""


def _profile(url: str, seed: str) -> str:
    """The first folders of a URL, up to the one that is its owner's. With none, the URL alone."""
    segments, label = _path(url).removesuffix("/").split("/"), _label(seed)
    named = (number for number, segment in enumerate(segments) if seed != url and label in segment.lower())
    last = next(named, None) or next((n for n, one in enumerate(segments) if n and one not in _MEMBERS), 0)
    return "/".join(segments[: last + 1]) if last and not _is_page(segments[last]) else target_of(url)


def _path(url: str) -> str:
    return target_of(url).partition("?")[0]


def _domain(url: str) -> str:
    return registered_domain(host_of(url))


def _label(url: str) -> str:
    return _domain(url).partition(".")[0]
