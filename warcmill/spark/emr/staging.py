"""What one launch puts under DIR/emr/launches/ID/. Every node copies node/ from there to HOME."""

import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from warcmill.config import sources
from warcmill.config.settings import RUN_ONLY, Settings
from warcmill.config.sources import Choices
from warcmill.crawldb.inject.seed_sources import lists_in, seeds_from
from warcmill.errors import UsageError
from warcmill.spark import shipping
from warcmill.spark.emr import packages
from warcmill.storage import Store

HOME = "/opt/warcmill"

_SUBMIT = b"from warcmill.cli import main\n\nmain()\n"
_SECRET_NAME = re.compile(r"(?i)secret|password|token|access.?key")
_SECRET_IN_URL = re.compile(r"(?i)^[a-z0-9@]+://[^/?#]*@|[?&][^=&]*(sig|token|key|secret|password|credential)[^=&]*=")


class Staging:
    """The files and the step's arguments of one launch. Only `upload` touches the store."""

    def __init__(self, store: Store, seeds: Sequence[str], choices: Choices, flags: Sequence[str] = ()) -> None:
        """`flags` are further options of `warcmill crawl`."""
        if not store.location.startswith("s3://"):
            raise UsageError(
                "A cluster's disks end with it, so its crawl must be on S3. Give --dir s3://bucket/prefix."
            )
        _refuse_credentials(seeds, choices)
        self.store = store
        self._seed_lists: dict[str, Path] = {}
        self._folder = f"emr/launches/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:6]}"
        # The cluster has its own way to S3, and Spark's properties are in the request.
        elsewhere = ("s3.", "spark.master", "spark.conf")
        self.settings_toml, resets = shipping.as_config(
            {name: value for name, value in choices.items() if not name.startswith(elsewhere)}
        )
        self.arguments = [
            *("crawl", "--dir", store.location, "--config", f"{HOME}/settings.toml"),
            *flags,
            *resets,
            *(self._seed_argument(word, choices) for word in seeds),
        ]

    def url(self, name: str = "") -> str:
        return self.store.url(f"{self._folder}/{name}")

    def upload(self, settings: Settings, architecture: str, extra_packages: Sequence[str] = ()) -> None:
        """`settings` are the crawl's, the saved ones included, as those may name files too."""
        with tempfile.TemporaryDirectory(prefix="warcmill-wheels-") as scratch:
            wheels = packages.download_wheels(Path(scratch), architecture, extra_packages)
            for_nodes = shipping.named_files(settings) | {f"wheels/{wheel.name}": wheel for wheel in wheels}
            for name, path in (self._seed_lists | {f"node/{name}": path for name, path in for_nodes.items()}).items():
                self._copy(name, path)
        made = {
            "node/submit.py": _SUBMIT,
            "node/settings.toml": self.settings_toml.encode(),
            "bootstrap.sh": (resources.files(__package__) / "bootstrap.sh").read_bytes(),
        }
        for name, data in made.items():
            self.store.write(f"{self._folder}/{name}", data)

    def _copy(self, name: str, path: Path) -> None:
        try:
            with path.open("rb") as source, self.store.writer(f"{self._folder}/{name}") as sink:
                shutil.copyfileobj(source, sink)
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}. Check the path.") from None

    def _seed_argument(self, word: str, choices: Choices) -> str:
        if word == "-":
            raise UsageError("A cluster cannot read seeds from standard input. Put them in a file.")
        if "://" in word or not (path := Path(word).expanduser()).exists():
            seeds_from(word, sources.build(choices))  # reads nothing yet, but refuses a misspelt file's name
            return word
        name = f"seeds/{len(self._seed_lists)}/{path.resolve().name}"
        if not path.is_dir():
            self._seed_lists[name] = path
        elif files := lists_in(path):
            self._seed_lists |= {f"{name}/{file.relative_to(path).as_posix()}": file for file in files}
        else:
            raise UsageError(f"The folder {word} holds no seed list.")
        return self.url(name)


def _refuse_credentials(seeds: Sequence[str], choices: Choices) -> None:
    """Whoever may describe the cluster sees the request, and the staged settings stay in the bucket."""
    saved = sources.to_save(choices)
    for name, value in choices.items():
        is_saved = name.partition(".")[0] not in RUN_ONLY
        if (is_saved and value != saved.get(name)) or (name.startswith("spark.") and _SECRET_NAME.search(name)):
            raise UsageError(
                f"{name} holds a credential, which a launch would leave readable on S3 or in EMR. Leave it out: "
                "the nodes reach S3 by their instance profile, and a proxy can admit them by their address."
            )
    if any(_SECRET_IN_URL.search(word) for word in seeds):
        raise UsageError("A seed's address holds what may be a credential, which EMR would show. Name a file instead.")
