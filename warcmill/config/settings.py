"""Every setting, with its default and its meaning. `warcmill init` and the reference page are made from this file."""

import ipaddress
import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from warcmill import __version__
from warcmill.config.units import Bytes, Count, Seconds, Strings
from warcmill.languages import language_code
from warcmill.memory import MIB, MIN_TASK_MEMORY
from warcmill.textfiles import on_this_machine
from warcmill.urls import DEFAULT_DROP_PARAMETERS, TrapLimits

DAY = 86_400
_CONTINUOUS_ROUND = 90
_TRAPS = TrapLimits()
_TRACKERS = (
    r"^https?://([^/]*\.)?(googletagmanager|google-analytics|googlesyndication|googleadservices|doubleclick|hotjar"
    r"|connect\.facebook|scorecardresearch|amazon-adsystem|cloudflareinsights|criteo|taboola|outbrain)\.(com|net)/"
)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, defer_build=True
    )


class GenerateSettings(Section):
    max_urls: Count | None = Field(default=None, ge=1)
    """URLs in one segment, followed links included. Unset: what its tasks can fetch in `fetch.time_limit`."""
    max_per_host: Count | None = Field(default=None, ge=1)
    """URLs of one host in one segment. A host never gets more than `fetch.time_limit` divided by its delay."""
    max_per_domain: Count | None = Field(default=None, ge=1)
    """URLs of one registered domain in one segment. Unset: as many as twenty hosts may have."""
    predict: bool = True
    """Put URLs back in the order by how likely their fetch is to fail, judged from their own and their host's past."""
    quotas: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    """The most of a round's limit for a top-level domain or language: {"tld:de" = 0.2, "language:en" = 0.5}."""
    sampling: bool = False
    """Draw URLs at random, in proportion to their priority, instead of taking the best."""
    sampling_seed: str | None = None
    """Decides the draw of `sampling`. Unset: the collection's name, so that each collection draws differently."""
    min_score: float = 0.0
    """URLs with a lower score are not fetched."""
    partitions: Count | None = Field(default=None, ge=1, le=100_000)
    """Fetch lists, and so tasks, in one segment. Unset: one for each of Spark's slots."""

    @field_validator("quotas")
    @classmethod
    def _quotas_name_a_group(cls, quotas: dict[str, float]) -> dict[str, float]:
        named = {}
        for name, share in quotas.items():
            if not re.fullmatch(r"tld:[a-z0-9-]+|language:.+", name):
                raise ValueError(f"{name!r} must be tld:ENDING or language:CODE, as in tld:de or language:en")
            kind, _, group = name.partition(":")
            named[f"language:{language_code(group)}" if kind == "language" else name] = share
        return named


class FetchSettings(Section):
    time_limit: Seconds = Field(default=600, gt=0)
    """How long one task starts requests. What it has not reached goes back to the CrawlDB."""
    checkpoint: Seconds = Field(default=60, gt=0)
    """The most work that a killed task fetches again."""
    lease: Seconds = Field(default=45, ge=2)
    """How long a task that has lost the storage may go on, and so how long its successor on another machine waits."""
    connections: Count = Field(default=2000, ge=1, le=20_000)
    """The most requests that one task has under way."""
    follow: bool = True
    """Follow fresh links on the same host within a round, while the host has time to spare."""
    parse: bool = True
    """Parse inside the fetch task. If false, the `parse` stage reads the WARC files, and `follow` has no links."""
    max_crawl_delay: Seconds = 60
    """A host whose robots.txt asks for a longer Crawl-delay is set aside."""
    max_redirects: Count = Field(default=10, le=100)
    """Redirects in a row."""
    min_throughput: float = Field(default=0.05, ge=0, lt=1)
    """A task ends when its rate falls below this share of its best rate, each taken over `throughput_window`."""
    throughput_window: Seconds = Field(default=60, gt=0)
    """See `min_throughput`."""
    retry_waits: tuple[Seconds, ...] = Field(default=(3, 15, 600, 6 * 3600, DAY), min_length=1, max_length=50)
    """The wait after the first, second, ... failure of a URL or a robots.txt. A URL that fails once more is gone."""
    max_outage: Seconds = 1800
    """How long to wait when our own network or name server is down. With 0, every failure counts as the host's."""
    file_size: Bytes = Field(default=10**9, ge=10_000, le=15 * 10**8)
    """The size at which a WARC file is closed."""
    proxy: str | None = None
    """Such as http://proxy.example:3128. A user name and password in it are used but never saved."""
    headers: dict[str, str] = {}
    """Extra request headers, sent to every host. Those that hold credentials are never saved."""
    ca_file: str | None = None
    """A PEM file of trusted authorities in place of Mozilla's. It is sent to the executors."""
    verify_tls: bool = True
    """Refuse expired, untrusted and wrong-name certificates."""

    @property
    def local_ca_file(self) -> str | None:
        """Where this machine has `ca_file`."""
        return self.ca_file and on_this_machine(self.ca_file)

    @field_validator("headers")
    @classmethod
    def _headers_fit_on_the_wire(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[\t -~]*", value):
                raise ValueError(f"the header {name!r} needs a one-word name and a one-line ASCII value")
            if name.lower() in ("host", "user-agent", "content-length", "transfer-encoding"):
                raise ValueError(f"{name} cannot be set here; `agent` and `contact` make the User-Agent")
        return headers

    @field_validator("proxy")
    @classmethod
    def _proxy_is_a_url(cls, proxy: str | None) -> str | None:
        if proxy is not None and not re.fullmatch(r"https?://[!-~]+", proxy):
            raise ValueError("write an http:// or https:// URL, such as http://proxy.example:3128")
        return proxy


class DnsSettings(Section):
    servers: Strings = ()
    """Name servers, as address or address:port. Empty: the system's."""
    timeout: Seconds = Field(default=10, gt=0)
    """How long one look-up may take."""

    @field_validator("servers")
    @classmethod
    def _servers_are_addresses(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        for server in servers:
            parts = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d+))?", server)
            ipaddress.ip_address(parts[1] or parts[2] or server if parts else server)
            if parts and parts[3] and not 0 < int(parts[3]) < 65_536:
                raise ValueError(f"the port of {server} must be from 1 to 65535")
        return servers


class RuleSettings(Section):
    include: Strings = ()
    """Regular expressions. If there are any, a URL must match one."""
    exclude: Strings = ()
    """Regular expressions. A URL that matches one is kept out."""
    include_hosts: Strings = ()
    """If these or `include_domains` are given, a URL must be on one of them."""
    exclude_hosts: Strings = ()
    """Hosts that are kept out."""
    include_domains: Strings = ()
    """As `include_hosts`, with their subdomains."""
    exclude_domains: Strings = ()
    """As `exclude_hosts`, with their subdomains."""
    files: Strings = ()
    """Files in the format of Nutch's regex-urlfilter.txt. A copy is saved with the crawl."""
    plugins: Strings = ()
    """Your own rules, as module:object. Each is called with a URL and returns a reason to keep it out, or None."""
    drop_parameters: Strings = tuple(DEFAULT_DROP_PARAMETERS)
    """Tracking and session parameters, which do not make a new page. A final * matches anything."""


class TrapSettings(Section):
    max_url_length: Count = Field(default=_TRAPS.max_url_length, ge=32, le=8192)
    """Characters in a URL."""
    max_path_segments: Count = Field(default=_TRAPS.max_path_segments, ge=1)
    """Segments in a path."""
    max_segment_repeats: Count = Field(default=_TRAPS.max_segment_repeats, ge=1)
    """Times that one segment may occur in a path."""
    max_query_parameters: Count = _TRAPS.max_query_parameters
    """Parameters in a query."""
    max_parameter_repeats: Count = Field(default=_TRAPS.max_parameter_repeats, ge=1)
    """Times that one parameter may occur in a query."""
    max_years_ahead: Count = _TRAPS.max_years_ahead
    """How far in the future a date in a URL may lie."""
    max_calendar_steps: Count = Field(default=12, le=30_000)
    """Links in a row that change nothing but a date, as a calendar's "next" and "previous" do."""
    max_pages_per_host: Count = Field(default=1_000_000, ge=1)
    """Distinct URLs that one host is ever asked for."""


class ParseSettings(Section):
    plugins: dict[str, str] = {}
    """Your own parsers: a media type and a module:object, called with the body and the Content-Type header."""
    documents: bool = True
    """Take the text of PDF, office and plain text files too. Without it WET holds only HTML, as Common Crawl's does."""
    timeout: Seconds = Field(default=20, gt=0)
    """CPU time for one page. A page that takes longer is archived without text or links."""


class RecrawlSettings(Section):
    interval: Seconds = Field(default=30 * DAY, ge=1, le=3650 * DAY)
    """How long after its first fetch a page is due again."""
    adaptive: bool = True
    """Fit each page's interval to how often it is seen to change."""
    min_interval: Seconds = Field(default=3600, ge=1, le=3650 * DAY)
    """The shortest that an interval becomes by adapting, or by a sitemap's hint."""
    max_interval: Seconds = Field(default=90 * DAY, ge=1, le=3650 * DAY)
    """The longest that a page of a working host goes unvisited, unless `interval` is longer."""
    poll: Seconds = Field(default=180, ge=1)
    """With `continuous`: how often feeds, seeds and pages that keep changing are fetched."""
    revisits: bool = True
    """Ask only for what has changed, and store a short revisit record for what has not."""


class DiscoverySettings(Section):
    sitemaps: bool = True
    """Read the sitemaps that robots.txt names, or else /sitemap.xml."""
    feeds: bool = True
    """Read the RSS and Atom feeds that pages announce."""
    max_bytes: Bytes = Field(default=50 * MIB, ge=1, le=256 * MIB)
    """In place of `max_bytes` for a sitemap or feed."""
    max_sitemaps_per_host: Count = 1000
    """Distinct sitemaps that one host is asked for."""
    max_urls_per_host: Count = 2_000_000
    """When a host's sitemaps have listed so many URLs, it is asked for no new one."""


class FocusSettings(Section):
    languages: Strings = ()
    """Prefer pages in these languages, such as ["de"]."""
    keywords: Strings = ()
    """Prefer pages with these words or phrases."""
    model: str | None = None
    """Prefer pages that this file from `warcmill train` takes for on topic. A copy is saved with the crawl."""
    plugins: Strings = ()
    """Your own scorers, as module:object."""
    tunnel: Count = Field(default=2, le=1000)
    """Off-topic pages in a row whose links are still followed."""

    @property
    def is_on(self) -> bool:
        return bool(self.languages or self.keywords or self.model or self.plugins)


class RenderSettings(Section):
    shells: bool = False
    """Render in Chromium the pages that run a script and show next to no text. `--render` sets it."""
    urls: Strings = ()
    """Regular expressions. A page whose URL matches one is rendered, whatever it looks like."""
    skip: Strings = (_TRACKERS,)
    """Regular expressions for scripts and data that a page is rendered without. The default names common trackers."""
    browser: str | None = None
    """The program, on every executor. Unset: Chromium or Chrome on PATH."""
    sandbox: bool = True
    """Keep pages' scripts in Chromium's sandbox. Many containers have no room for it, and root never has it."""
    browsers: Count = Field(default=2, ge=1, le=64)
    """The most browsers in one task. Each renders the page of one host at a time."""
    timeout: Seconds = Field(default=30, gt=0, le=3600)
    """The browser's time for one page, not counting waits for a host. Exploring ends after half of it."""
    max_requests: Count = Field(default=100, le=10_000)
    """Distinct scripts and data that one page may ask for."""
    max_events: Count = Field(default=50, le=10_000)
    """Clicks and scrolls on one page."""
    max_waits: Count = Field(default=10, le=100)
    """Times that a page is put off to a later round, mostly for what it needs from other hosts."""

    @property
    def is_on(self) -> bool:
        return self.shells or bool(self.urls)


class ExtractSettings(Section):
    plugins: Strings = ()
    """Your own extractors, as module:object. Each is called with a record and gives its items as dicts."""
    automatic: bool = True
    """Also find the items that need no rule. If false, only rules and plug-ins give any."""
    timeout: Seconds = Field(default=30, gt=0, le=DAY)
    """CPU time for one page. A page that takes longer has no items."""


class AutoSettings(Section):
    dedup: bool = True
    """`crawl` and the shell loop run dedup when they end, and whenever the crawl has doubled."""
    index: bool = True
    """`crawl` and the shell loop run index when they end, and `continuous` after every round."""


class CrawlDbSettings(Section):
    bucket_rows: Count = Field(default=500_000, ge=10)
    """The most rows in one file, which sets the memory that a task needs."""
    keep_versions: Count = Field(default=10, ge=1)
    """How many updates stay available to `db rollback`."""


class S3Settings(Section):
    endpoint: str | None = None
    """The URL of an S3-compatible server. Unset: AWS_ENDPOINT_URL, or else AWS."""


class SparkSettings(Section):
    master: str | None = None
    """Such as spark://host:7077 or yarn. Unset: spark-submit's, or else this machine's cores."""
    conf: dict[str, str] = {}
    """Spark properties."""
    task_memory: Bytes | None = Field(default=None, ge=MIN_TASK_MEMORY)
    """For one task, its parser included. Unset: its share of the executor's memory overhead, or of this machine."""


class Settings(Section):
    scope: Literal["host", "domain", "any"] = "domain"
    """Stay on the seeds' hosts, their registered domains, or nowhere in particular."""
    depth: Count = Field(default=1000, le=10**9)
    """Links from a seed."""
    collection: str = "main"
    """The name under crawl-data/ that new segments go to."""
    delay: Seconds = Field(default=2, le=DAY)
    """From the end of one response to the next request to that host."""
    ip_delay: Seconds | None = Field(default=None, le=DAY)
    """Between request starts on one address. Unset: a tenth of `delay`."""
    agent: str = "warcmill"
    """The name that robots.txt rules are matched against, and the start of the User-Agent."""
    contact: str | None = None
    """A URL or e-mail address where webmasters can complain. It is sent in the User-Agent."""
    timeout: Seconds = Field(default=60, gt=0, le=DAY)
    """For a whole request."""
    max_bytes: Bytes = Field(default=5 * MIB, ge=1, le=256 * MIB)
    """For a decoded body. A longer one is cut and marked."""
    allow_private: bool = False
    """Allow loopback and private addresses."""
    allow_ranges: Strings = ()
    """Address ranges that are allowed though they are not public, such as 169.254.10.0/24."""
    requisites: bool = False
    """Also fetch the images, styles and scripts of each page, in or out of scope."""
    continuous: bool = False
    """Go on for ever in short rounds, polling feeds and hubs."""
    rounds: Count | None = Field(default=None, ge=1)
    """End this run after so many rounds."""
    max_pages: Count | None = Field(default=None, ge=1)
    """End this run after so many pages."""
    max_time: Seconds | None = Field(default=None, gt=0)
    """Start no request after so much time in this run."""
    segments: Count = Field(default=1, ge=1, le=1000)
    """Segments that one pass of generate makes."""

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

    @property
    def address_delay(self) -> float:
        return self.delay / 10 if self.ip_delay is None else self.ip_delay

    @property
    def round_seconds(self) -> float:
        return min(self.fetch.time_limit, _CONTINUOUS_ROUND) if self.continuous else self.fetch.time_limit

    @property
    def fetches_requisites(self) -> bool:
        """Out of scope too. Without `requisites`, the only ones are those that a browser has asked for."""
        return self.requisites or self.render.is_on

    @property
    def user_agent(self) -> str:
        return f"{self.agent}/{__version__}" + (f" (+{self.contact})" if self.contact else "")

    @field_validator("scope", mode="before")
    @classmethod
    def _scope_in_any_case(cls, scope: object) -> object:
        return scope.lower() if isinstance(scope, str) else scope

    @field_validator("collection")
    @classmethod
    def _collection_is_a_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", name, re.ASCII):
            raise ValueError("use letters, digits, dots, dashes and underscores, as in news-2027-01")
        return name

    @field_validator("agent")
    @classmethod
    def _agent_is_a_token(cls, agent: str) -> str:
        if not re.fullmatch(r"[A-Za-z][\w-]{0,63}", agent, re.ASCII):
            raise ValueError("robots.txt names a crawler by one word, such as examplebot; a URL goes in --contact")
        return agent

    @field_validator("contact")
    @classmethod
    def _contact_is_reachable(cls, contact: str | None) -> str | None:
        if contact is not None and not re.fullmatch(r"https?://[!-~]+|[!-~]+@[!-~]+", contact):
            raise ValueError("write a URL or an e-mail address, in ASCII and with no spaces")
        return contact

    @field_validator("allow_ranges")
    @classmethod
    def _ranges_are_networks(cls, ranges: tuple[str, ...]) -> tuple[str, ...]:
        for network in ranges:
            ipaddress.ip_network(network, strict=False)
        return ranges


# These describe one run or one machine, so they are not saved with the crawl.
RUN_ONLY = ("continuous", "rounds", "max_pages", "max_time", "segments", "s3", "spark")
