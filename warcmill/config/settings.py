"""Every setting, with its default and its meaning. `warcmill init` and the reference page are made from this file."""

import ipaddress
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from warcmill import __version__
from warcmill.config.units import Bytes, Count, OneOrMany, Seconds, Strings
from warcmill.languages import language_code
from warcmill.memory import MIB, MIN_TASK_MEMORY
from warcmill.records import is_credential_header
from warcmill.textfiles import on_this_machine
from warcmill.urls import DEFAULT_DROP_PARAMETERS, TrapLimits, enclosing_names

DAY = 86_400
_CONTINUOUS_ROUND = 90
# Requests a second. One core manages about this many pages of real size.
_BUSY_RATE = 100
_TRAPS = TrapLimits()
_TRACKERS = (
    r"^https?://([^/]*\.)?(googletagmanager|google-analytics|googlesyndication|googleadservices|doubleclick|hotjar"
    r"|connect\.facebook|scorecardresearch|amazon-adsystem|cloudflareinsights|criteo|taboola|outbrain)\.(com|net)/"
)


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _ip_range(text: str) -> str:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValueError("write a range of IP addresses") from None
    return text


def _name_server(text: str) -> str:
    parts = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d+))?", text)
    try:
        ipaddress.ip_address(parts[1] or parts[2] or text if parts else text)
    except ValueError:
        raise ValueError("write an IP address, with or without a port") from None
    if parts and parts[3] and not 0 < int(parts[3]) < 65_536:
        raise ValueError("the port must be from 1 to 65535")
    return text


def _headers_fit_on_the_wire(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[\t -~]*", value):
            raise ValueError(f"the header {name!r} needs a one-word name and a one-line ASCII value")
        if name.lower() in ("host", "user-agent", "content-length", "transfer-encoding"):
            raise ValueError(f"{name} cannot be set here; `agent` and `contact` make the User-Agent")
    return headers


def _pairs(value: object) -> object:
    is_list = isinstance(value, list | tuple)
    pairs = [value] if is_list and value and isinstance(value[0], str) else value  # type: ignore[index]
    if not isinstance(pairs, list | tuple) or not all(isinstance(one, list | tuple) and len(one) == 2 for one in pairs):
        raise ValueError("write a list of [pattern, replacement] pairs")
    return pairs


_Headers = Annotated[dict[str, str], AfterValidator(_headers_fit_on_the_wire)]
_Rewrites = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)]
_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_IpRanges = Annotated[tuple[Annotated[str, AfterValidator(_ip_range)], ...], OneOrMany]
_NameServers = Annotated[tuple[Annotated[str, AfterValidator(_name_server)], ...], OneOrMany]
_Proxy = Annotated[str, _matching(r"https?://[!-~]+", "write an http:// or https:// URL")]
_Collection = Annotated[str, _matching(r"[A-Za-z0-9][\w.-]{0,99}", "use letters, digits, dots, dashes and underscores")]
_Agent = Annotated[
    str, _matching(r"[A-Za-z][\w-]{0,63}", "write one word, as robots.txt does; a URL goes in --contact")
]
_Origin = Annotated[
    str,
    _matching(r"https://[a-z0-9.-]+(:\d+)?/?", "write https:// and a host in lower case, with no path"),
    AfterValidator(lambda text: text.removesuffix("/")),
]
_Contact = Annotated[
    str, _matching(r"https?://[!-~]+|[!-~]+@[!-~]+", "write a URL or an e-mail address, in ASCII and with no spaces")
]


class Section(BaseModel):
    """A group of settings. Each field's docstring is its description; an empty default needs `examples`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, defer_build=True
    )


class GenerateSettings(Section):
    max_urls: Count | None = Field(default=None, ge=1, examples=[100_000])
    """The most URLs in one segment, followed links included. Unset: what can be fetched in `fetch.time_limit`."""
    max_per_host: Count | None = Field(default=None, ge=1, examples=[100])
    """The most URLs of one host in a segment. It never gets more than `fetch.time_limit` divided by its delay."""
    max_per_domain: Count | None = Field(default=None, ge=1, examples=[2000])
    """The most URLs of one registered domain in a segment. Unset: twenty times the limit for a host."""
    budget_domains: bool = True
    """Limit how many hosts are ever tried in a domain that holds no seed, so that endless subdomains cost little."""
    hosts_per_link: Count = Field(default=3, le=10**9)
    """What each other domain that links to a domain adds to its budget of hosts. Distinct pages multiply the sum."""
    predict: bool = True
    """Lower the priority of URLs that are likely to fail, judged by their own and their host's history."""
    quotas: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default={}, examples=[{"tld:de": 0.2, "language:en": 0.5}]
    )
    """The largest share of a round for a top-level domain or language: {"tld:de" = 0.2, "language:en" = 0.5}."""
    sampling: bool = False
    """Draw URLs at random, in proportion to their priority, instead of taking the best."""
    sampling_seed: str | None = Field(default=None, examples=["first draw"])
    """The random seed for `sampling`. Unset: the collection's name, so that each collection draws differently."""
    min_score: float = 0.0
    """URLs with a lower score are not fetched."""
    partitions: Count | None = Field(default=None, ge=1, le=100_000, examples=[8])
    """The number of fetch lists, and so of tasks, in a segment. Unset: as many as Spark runs at once."""
    overlap: bool = True
    """While a round is fetched, generate the next, if enough is due on other hosts to keep the tasks busy."""

    @field_validator("quotas")
    @classmethod
    def _quotas_name_a_group(cls, quotas: dict[str, float]) -> dict[str, float]:
        named = {}
        for name, share in quotas.items():
            if not re.fullmatch(r"tld:[a-z0-9-]+|language:.+", name):
                raise ValueError(f"{name!r} must be tld:ENDING or language:CODE")
            kind, _, group = name.partition(":")
            named[f"language:{language_code(group)}" if kind == "language" else name] = share
        return named


class FetchSettings(Section):
    time_limit: Seconds = Field(default=600, gt=0)
    """How long a fetch task keeps starting requests. URLs that it has not reached are requeued."""
    checkpoint: Seconds = Field(default=60, gt=0)
    """How often a task saves its work. At most this much is fetched again after a crash."""
    lease: Seconds = Field(default=45, ge=2)
    """How long a task's claim on its fetch list lasts without renewal. A successor on another machine waits so long."""
    connections: Count = Field(default=2000, ge=1, le=20_000)
    """The most requests that one task has open at once."""
    connect_timeout: Seconds | None = Field(default=None, gt=0, le=DAY, examples=["5s"])
    """The time limit for connecting, TLS included. Unset: a sixth of `timeout`, and at least 10 s."""
    first_byte_timeout: Seconds | None = Field(default=None, gt=0, le=DAY, examples=["45s"])
    """How long a server may take to begin its answer. Unset: a third of `timeout`, and at least 20 s."""
    follow: bool = True
    """Follow newly found links on the same host in the same round, while the host has time to spare."""
    parse: bool = True
    """Parse inside the fetch task. If false, the `parse` stage reads the WARC files, and `follow` has no links."""
    max_crawl_delay: Seconds = 60
    """A host whose robots.txt asks for a longer Crawl-delay is skipped."""
    max_redirects: Count = Field(default=10, le=100)
    """The most redirects to follow in a row."""
    min_throughput: float = Field(default=0.05, ge=0, lt=1)
    """A task ends when its rate falls below this share of its best rate, each taken over `throughput_window`."""
    throughput_window: Seconds = Field(default=60, gt=0)
    """The period over which `min_throughput` is measured."""
    retry_waits: tuple[Seconds, ...] = Field(default=(3, 15, 600, 6 * 3600, DAY), min_length=1, max_length=50)
    """The waits after the first, second, ... failure of a URL or robots.txt. After the last, a URL is marked gone."""
    max_outage: Seconds = 1800
    """How long to wait when the crawler's own network or DNS is down. With 0, every failure counts against the host."""
    file_size: Bytes = Field(default=10**9, ge=10_000, le=15 * 10**8)
    """The size at which a WARC file is closed."""
    proxy: _Proxy | None = Field(default=None, examples=["http://proxy.example:3128"])
    """An HTTP proxy, such as http://proxy.example:3128. A user name and password in it are used but never saved."""
    headers: _Headers = Field(default={}, examples=[{"Accept-Language": "de"}])
    """Extra request headers. Those that hold credentials go only to the seeds' domains, and are never saved."""
    cookies: bool = True
    """Keep the cookies that a host sets, and send them back to that host."""
    ca_file: str | None = Field(default=None, examples=["authorities.pem"])
    """A PEM file of certificate authorities to trust instead of Mozilla's. It is sent to the executors."""
    verify_tls: bool = True
    """Refuse certificates that are expired, untrusted or for another host."""

    @property
    def local_ca_file(self) -> str | None:
        """Where this machine has `ca_file`."""
        return self.ca_file and on_this_machine(self.ca_file)


class DnsSettings(Section):
    servers: _NameServers = Field(default=(), examples=[["192.0.2.53", "192.0.2.54:5353"]])
    """Name servers, each an IP address with an optional port. Empty: the system's."""
    timeout: Seconds = Field(default=10, gt=0)
    """How long one look-up may take."""
    rate: Count = Field(default=300, ge=1)
    """The most names that generate looks up in a second on one machine. A name takes two queries, or up to ten."""


class RuleSettings(Section):
    include: Strings = Field(default=(), examples=[["/blog/"]])
    """Regular expressions. If there are any, a URL must match one."""
    exclude: Strings = Field(default=(), examples=[["/cart/", "[?&]sort="]])
    """Regular expressions. A URL that matches one is kept out."""
    include_urls: Strings = Field(default=(), examples=[["/docs/*"]])
    """Globs. If there are any, a page that is not a seed must match one. `--include-url` sets it."""
    exclude_urls: Strings = Field(default=(), examples=[["*.pdf", "/cart/*"]])
    """Globs. A URL that matches one is kept out, unless it is a requisite. `--exclude-url` sets it."""
    include_hosts: Strings = Field(default=(), examples=[["www.example.com"]])
    """If these or `include_domains` are given, only URLs on one of them are crawled."""
    exclude_hosts: Strings = Field(default=(), examples=[["shop.example.com"]])
    """Hosts that are kept out."""
    include_domains: Strings = Field(default=(), examples=[["example.com"]])
    """Like `include_hosts`, but subdomains count too."""
    exclude_domains: Strings = Field(default=(), examples=[["example.org"]])
    """Like `exclude_hosts`, but subdomains count too."""
    files: Strings = Field(default=(), examples=[["regex-urlfilter.txt"]])
    """Files in the format of Nutch's regex-urlfilter.txt. A copy is saved with the crawl."""
    plugins: Strings = Field(default=(), examples=[["my_rules:no_print_views"]])
    """Your own rules, as module:object. Each is called with a URL and returns a reason to keep it out, or None."""
    drop_parameters: Strings = Field(default=tuple(DEFAULT_DROP_PARAMETERS), examples=[["utm_*", "sessionid"]])
    """Query parameters to remove from URLs, such as tracking and session IDs. A final * matches anything."""
    rewrite: _Rewrites = Field(default=(), examples=[[["/print/", "/"]]])
    """Pairs of a regular expression and its replacement, applied to every URL in order. $1 is the first group."""


class TrapSettings(Section):
    max_url_length: Count = Field(default=_TRAPS.max_url_length, ge=32, le=8192)
    """The most characters in a URL."""
    max_path_segments: Count = Field(default=_TRAPS.max_path_segments, ge=1)
    """The most segments in a URL's path."""
    max_segment_repeats: Count = Field(default=_TRAPS.max_segment_repeats, ge=1)
    """The most times that one segment may occur in a path."""
    max_query_parameters: Count = _TRAPS.max_query_parameters
    """The most parameters in a query."""
    max_parameter_repeats: Count = Field(default=_TRAPS.max_parameter_repeats, ge=1)
    """The most times that one parameter name may occur in a query."""
    max_years_ahead: Count = _TRAPS.max_years_ahead
    """How many years in the future a date in a URL may lie."""
    max_calendar_steps: Count = Field(default=12, le=30_000)
    """The most links in a row that change only a date, as a calendar's "next" and "previous" do."""
    max_pages_per_host: Count = Field(default=1_000_000, ge=1)
    """The most distinct URLs ever fetched from one host."""
    learn: bool = True
    """Learn which of a site's URLs give nothing new, hold those back, and share requests among URL patterns."""


class ParseSettings(Section):
    plugins: dict[str, str] = Field(default={}, examples=[{"text/csv": "my_parsers:read_csv"}])
    """Your own parsers, as media type = module:object. Each is called with the body and the Content-Type header."""
    documents: bool = True
    """Take the text of PDF, office and plain text files too. Without it WET holds only HTML, as Common Crawl's does."""
    timeout: Seconds = Field(default=20, gt=0)
    """The CPU time limit for parsing one page. A page that takes longer is archived without text or links."""


class RecrawlSettings(Section):
    interval: Seconds = Field(default=30 * DAY, ge=1, le=3650 * DAY)
    """How long after its first fetch a page is due again."""
    adaptive: bool = True
    """Fit each page's interval to how often it is seen to change."""
    min_interval: Seconds = Field(default=3600, ge=1, le=3650 * DAY)
    """The shortest that an interval becomes by adapting, or by a sitemap's hint."""
    max_interval: Seconds = Field(default=90 * DAY, ge=1, le=3650 * DAY)
    """The longest time between two fetches of a page on a working host, unless `interval` is longer."""
    poll: Seconds = Field(default=180, ge=1)
    """With `continuous`: how often feeds, seeds and pages that keep changing are fetched."""
    revisits: bool = True
    """Send conditional requests, and store a short revisit record for a page that has not changed."""


class DiscoverySettings(Section):
    sitemaps: bool = True
    """Read the sitemaps that robots.txt names, or else /sitemap.xml."""
    feeds: bool = True
    """Read the RSS and Atom feeds that pages announce."""
    tdmrep: bool | None = Field(default=None, examples=[True])
    """Read each site's /.well-known/tdmrep.json, which costs it a request a week. Unset: unless `scope` is any."""
    max_bytes: Bytes = Field(default=50 * MIB, ge=1, le=256 * MIB)
    """The size limit for a sitemap or feed, instead of `max_bytes`."""
    max_sitemaps_per_host: Count = 1000
    """The most distinct sitemaps fetched from one host."""
    max_urls_per_host: Count = 2_000_000
    """Once a host's sitemaps have listed this many URLs, no new sitemap of that host is fetched."""


class FocusSettings(Section):
    languages: Strings = Field(default=(), examples=[["de", "en"]])
    """Prefer pages in these languages, such as ["de"]."""
    keywords: Strings = Field(default=(), examples=[["beekeeping", "honey bee"]])
    """Prefer pages with these words or phrases."""
    model: str | None = Field(default=None, examples=["topic.json"])
    """A model from `warcmill train`. Pages that it finds on topic are preferred. A copy is saved with the crawl."""
    quality: Annotated[Literal["gopher", "fineweb"], _AnyCase] | None = Field(default=None, examples=["fineweb"])
    """Prefer pages whose main text passes these quality rules, as in `export --quality`."""
    plugins: Strings = Field(default=(), examples=[["my_scorers:Recipes"]])
    """Your own scorers, as module:object."""
    tunnel: Count = Field(default=2, le=1000)
    """The most off-topic pages in a row whose links are still followed."""

    @property
    def is_on(self) -> bool:
        return bool(self.languages or self.keywords or self.model or self.quality or self.plugins)


class RenderSettings(Section):
    shells: bool = False
    """Use Chromium for pages that have a script and almost no text (empty shells). `--render` sets it."""
    urls: Strings = Field(default=(), examples=[["/app/"]])
    """Regular expressions. A page whose URL matches one is rendered, whatever it looks like."""
    skip: Strings = Field(default=(_TRACKERS,), examples=[["/analytics/"]])
    """Regular expressions for scripts and data to block while rendering. The default names common trackers."""
    browser: str | None = Field(default=None, examples=["/usr/bin/chromium"])
    """The browser's path, the same on every executor. Unset: Chromium or Chrome on PATH."""
    sandbox: bool = True
    """Run pages' scripts in Chromium's sandbox. Many containers do not allow it, and it is always off for root."""
    browsers: Count = Field(default=2, ge=1, le=64)
    """The most browsers in one task. Each renders the page of one host at a time."""
    timeout: Seconds = Field(default=30, gt=0, le=3600)
    """The browser's time limit for one page, not counting politeness delays. Clicking and scrolling end at half."""
    max_requests: Count = Field(default=100, le=10_000)
    """The most distinct subresources, such as scripts and data, that one page may request."""
    max_events: Count = Field(default=50, le=10_000)
    """The most clicks and scrolls on one page."""
    max_waits: Count = Field(default=10, le=100)
    """The most times that a page is deferred to a later round, usually for subresources on other hosts."""


class ExtractSettings(Section):
    plugins: Strings = Field(default=(), examples=[["my_extractors:recipes"]])
    """Your own extractors, as module:object. Each is called with a record and gives its items as dicts."""
    automatic: bool = True
    """Also extract items without rules, as from schema.org data. If false, only rules and plug-ins are used."""
    timeout: Seconds = Field(default=30, gt=0, le=DAY)
    """The CPU time limit for extracting from one page. A page that takes longer has no items."""


class AutoSettings(Section):
    dedup: bool = True
    """Run dedup when `crawl` or scripts/crawl.sh ends, and whenever the crawl has doubled in size."""
    index: bool = True
    """Run index when `crawl` or scripts/crawl.sh ends, and with `continuous` after every round."""


class CrawlDbSettings(Section):
    bucket_rows: Count = Field(default=500_000, ge=10)
    """The most rows in one file of the CrawlDB. It decides how much memory a task needs."""
    keep_versions: Count = Field(default=10, ge=1)
    """How many updates stay available to `db rollback`."""


class S3Settings(Section):
    endpoint: str | None = Field(default=None, examples=["http://localhost:9000"])
    """The URL of an S3-compatible server. Unset: AWS_ENDPOINT_URL, or else AWS."""


class SparkSettings(Section):
    master: str | None = Field(default=None, examples=["local[4]"])
    """Such as spark://host:7077 or yarn, or none to run without Spark. Unset: spark-submit's, or else this machine."""
    conf: dict[str, str] = Field(default={}, examples=[{"spark.executor.memory": "4g"}])
    """Spark properties, by name."""
    task_memory: Bytes | None = Field(default=None, ge=MIN_TASK_MEMORY, examples=["2GiB"])
    """Memory for one task and its parser. Unset: its share of the executor's memory overhead, or of this machine."""

    @property
    def is_off(self) -> bool:
        """Whether the tasks run in the driver's own process."""
        return (self.master or "").lower() == "none"


class SigningSettings(Section):
    key: str | None = Field(default=None, examples=["bot-key/private.pem"])
    """The private key from `warcmill keygen`. With one, requests are signed by Web Bot Auth."""
    directory: _Origin | None = Field(default=None, examples=["https://bot.example.com"])
    """The site that publishes the public key, which is sent as Signature-Agent."""
    form: Annotated[Literal["draft", "cloudflare"], _AnyCase] = "draft"
    """Write Signature-Agent as the IETF draft does (a dictionary), or as Cloudflare asks (a string)."""


class SiteSettings(Section):
    """The settings of one [sites."NAME"] table, which hold for that host and its subdomains."""

    delay: Seconds | None = Field(default=None, le=DAY, examples=["5s"])
    """Instead of `delay`."""
    max_pages: Count | None = Field(default=None, ge=1, examples=[5000])
    """The most distinct URLs ever fetched from each host, instead of `traps.max_pages_per_host`."""
    interval: Seconds | None = Field(default=None, ge=1, le=3650 * DAY, examples=["1d"])
    """The time between two fetches of a page. It is not adapted."""
    include: Strings = Field(default=(), examples=[["/wiki/"]])
    """As `rules.include`, which holds too."""
    exclude: Strings = Field(default=(), examples=[["[?&]do="]])
    """As `rules.exclude`, which holds too."""
    include_urls: Strings = Field(default=(), examples=[["/docs/*"]])
    """As `rules.include_urls`, which holds too."""
    exclude_urls: Strings = Field(default=(), examples=[["*.pdf"]])
    """As `rules.exclude_urls`, which holds too."""
    drop_parameters: Strings = Field(default=(), examples=[["sid"]])
    """Query parameters to remove, besides `rules.drop_parameters`."""
    rewrite: _Rewrites = Field(default=(), examples=[[["/print/", "/"]]])
    """As `rules.rewrite`, and applied after it."""
    render: bool | None = Field(default=None, examples=[True])
    """Render every page in Chromium (true) or none (false), whatever the `render` section says."""
    headers: _Headers = Field(default={}, examples=[{"Accept-Language": "de"}])
    """Extra request headers. Those that hold credentials are never saved."""
    cookies: str | None = Field(default=None, examples=["cookies.txt"])
    """A cookies.txt, as browsers' extensions and curl write it. Only its path is saved."""
    user: Annotated[str, _matching(r"[^:\n]+", "write a name with no colon")] | None = Field(
        default=None, examples=["crawler"]
    )
    """The user name for basic authentication."""
    password: str | None = Field(default=None, examples=["secret"])
    """The password for basic authentication. It is never saved."""
    token: Annotated[str, _matching(r"[!-~]*", "write the token alone, with no spaces")] | None = Field(
        default=None, examples=["secret"]
    )
    """A token for bearer authentication. It is never saved."""
    ca_file: str | None = Field(default=None, examples=["intranet-ca.pem"])
    """A PEM file of the certificate authorities to trust for this site, instead of the usual ones."""
    detect_blocks: bool = True
    """Set it to false if pages with status 200 are wrongly taken for bot checks or login walls."""
    ignore_nofollow: bool = False
    """For a site of your own: follow links that are marked nofollow. It holds for no subdomain."""
    ignore_robots: bool = False
    """For a site of your own: ignore the rules and Crawl-delay of robots.txt. It holds for no subdomain."""

    @property
    def has_login(self) -> bool:
        return bool(self.user or self.token or self.cookies or any(map(is_credential_header, self.headers)))


_ANY_SITE = SiteSettings.model_construct(set())
OWNERS_SETTINGS = ("ignore_nofollow", "ignore_robots")


class Settings(Section):
    """All the settings: the common ones, then one section for each [table] of the TOML file."""

    scope: Annotated[Literal["prefix", "host", "domain", "any"], _AnyCase] = "domain"
    """Stay in the seeds' folders (prefix), on their hosts (host) or registered domains (domain), or go anywhere."""
    depth: Count = Field(default=1000, le=10**9)
    """The most links between a seed and a fetched page."""
    collection: _Collection = "main"
    """The folder under crawl-data/ that new segments are written to."""
    delay: Seconds = Field(default=2, le=DAY)
    """The pause between the end of a response and the next request to that host."""
    ip_delay: Seconds | None = Field(default=None, le=DAY, examples=["0.2s"])
    """The time between the starts of two requests to one IP address. Unset: a tenth of `delay`."""
    agent: _Agent = "warcmill"
    """The name that robots.txt rules are matched against, and the start of the User-Agent."""
    contact: _Contact | None = Field(default=None, examples=["https://example.com/about-our-crawler"])
    """A URL or e-mail address where webmasters can reach you. It is sent in the User-Agent."""
    timeout: Seconds = Field(default=60, gt=0, le=DAY)
    """The time limit for a whole request."""
    max_bytes: Bytes = Field(default=5 * MIB, ge=1, le=256 * MIB)
    """The size limit for a body, after decompression. A longer one is truncated, and its record says so."""
    allow_private: bool = False
    """Allow loopback and private IP addresses."""
    allow_ranges: _IpRanges = Field(default=(), examples=[["169.254.10.0/24"]])
    """Ranges of IP addresses to allow although they are not public, such as 169.254.10.0/24."""
    requisites: bool = False
    """Also fetch the images, styles and scripts of each page, in or out of scope."""
    continuous: bool = False
    """Run until stopped, in short rounds, polling feeds, seeds and pages that keep changing."""
    rounds: Count | None = Field(default=None, ge=1, examples=[10])
    """End this run after this many rounds of generate, fetch and updatedb."""
    max_pages: Count | None = Field(default=None, ge=1, examples=[10_000])
    """End this run after this many pages."""
    max_time: Seconds | None = Field(default=None, gt=0, examples=["1h"])
    """Start no request once this run has lasted this long."""
    segments: Count = Field(default=1, ge=1, le=1000)
    """How many segments one pass of generate writes."""

    generate: GenerateSettings = Field(default_factory=GenerateSettings)
    fetch: FetchSettings = Field(default_factory=FetchSettings)
    dns: DnsSettings = Field(default_factory=DnsSettings)
    rules: RuleSettings = Field(default_factory=RuleSettings)
    traps: TrapSettings = Field(default_factory=TrapSettings)
    parse: ParseSettings = Field(default_factory=ParseSettings)
    recrawl: RecrawlSettings = Field(default_factory=RecrawlSettings)
    discovery: DiscoverySettings = Field(default_factory=DiscoverySettings)
    focus: FocusSettings = Field(default_factory=FocusSettings)
    render: RenderSettings = Field(default_factory=RenderSettings)
    extract: ExtractSettings = Field(default_factory=ExtractSettings)
    auto: AutoSettings = Field(default_factory=AutoSettings)
    crawldb: CrawlDbSettings = Field(default_factory=CrawlDbSettings)
    s3: S3Settings = Field(default_factory=S3Settings)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    signing: SigningSettings = Field(default_factory=SigningSettings)
    sites: dict[str, SiteSettings] = Field(default={}, examples=[{"wiki.example": {"delay": "5s"}}])
    """Settings for one host and its subdomains, each in a table such as [sites."wiki.example"]."""

    def site(self, host: str) -> SiteSettings:
        """What the `sites` tables say of a host. Where two give one setting, that of the longer name holds."""
        names = [name for name in enclosing_names(host) if name in self.sites] if self.sites else []
        if not names:
            return _ANY_SITE
        given: dict[str, Any] = {}
        for site in map(self.sites.__getitem__, reversed(names)):
            if site.user or site.token is not None:
                given |= dict.fromkeys(("user", "password", "token"))
            given |= site.model_dump(exclude_unset=True) | {"headers": given.get("headers", {}) | site.headers}
        own = self.sites.get(host, _ANY_SITE)
        return _ANY_SITE.model_copy(update=given | {name: getattr(own, name) for name in OWNERS_SETTINGS})

    def hosts_with(self, owners_setting: str) -> list[str]:
        """The hosts for which one of OWNERS_SETTINGS is on."""
        return sorted(name for name, site in self.sites.items() if getattr(site, owners_setting))

    @property
    def task_files(self) -> list[str]:
        """The files that fetch tasks read. No copy of them is saved with the crawl."""
        of_sites = [path for site in self.sites.values() for path in (site.ca_file, site.cookies)]
        return [path for path in (self.fetch.ca_file, self.signing.key, *of_sites) if path]

    @property
    def has_credentials_for_seeds(self) -> bool:
        return any(map(is_credential_header, self.fetch.headers))

    @property
    def has_credentials(self) -> bool:
        return self.has_credentials_for_seeds or any(one.has_login for one in self.sites.values())

    @property
    def shares_by_pattern(self) -> bool:
        """Whether a host's requests are shared among URL patterns. Focus and sampling have orders of their own."""
        return self.traps.learn and not (self.focus.is_on or self.generate.sampling)

    @property
    def renders(self) -> bool:
        return self.render.shells or bool(self.render.urls) or any(site.render for site in self.sites.values())

    @property
    def reads_tdmrep(self) -> bool:
        return self.scope != "any" if self.discovery.tdmrep is None else self.discovery.tdmrep

    @property
    def address_delay(self) -> float:
        return self.delay / 10 if self.ip_delay is None else self.ip_delay

    @property
    def address_budget(self) -> int:
        """The most URLs that one IP address has time for in a segment."""
        return max(1, int(self.round_seconds / max(self.address_delay, 1e-6)))

    @property
    def connect_timeout(self) -> float:
        return min(self.timeout, self.fetch.connect_timeout or max(10, self.timeout / 6))

    @property
    def first_byte_timeout(self) -> float:
        return self.fetch.first_byte_timeout or max(20, self.timeout / 3)

    @property
    def busy_addresses(self) -> int:
        """How many IP addresses with work it takes to keep one fetch task busy."""
        return round(_BUSY_RATE * max(self.delay, 1))

    @property
    def round_seconds(self) -> float:
        return min(self.fetch.time_limit, _CONTINUOUS_ROUND) if self.continuous else self.fetch.time_limit

    @property
    def fetches_requisites(self) -> bool:
        """Whether requisites are fetched, out of scope too. Without `requisites`, only a browser asks for any."""
        return self.requisites or self.renders

    @property
    def user_agent(self) -> str:
        return f"{self.agent}/{__version__}" + (f" (+{self.contact})" if self.contact else "")


# These describe one run or one machine, so they are not saved with the crawl.
RUN_ONLY = ("continuous", "rounds", "max_pages", "max_time", "segments", "s3", "spark")
