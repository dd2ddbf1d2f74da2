"""What one launch puts under DIR/emr/launches/ID/. Every node copies node/ from there to HOME."""

import json
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from warcmill.config import sources
from warcmill.config.settings import RUN_ONLY
from warcmill.config.sources import Choices
from warcmill.emr import packages
from warcmill.errors import UsageError
from warcmill.jobs.seed_sources import lists_in, seeds_from
from warcmill.storage import Store

HOME = "/opt/warcmill"

_SUBMIT = b"from warcmill.cli import main\n\nmain()\n"
_SECRET_NAME = re.compile(r"(?i)secret|password|token|access.?key")
_SECRET_IN_URL = re.compile(r"(?i)^[a-z0-9@]+://[^/?#]*@|[?&][^=&]*(sig|token|key|secret|password|credential)[^=&]*=")


class Staging:
    """Only `upload` touches the store."""

    def __init__(self, store: Store, seeds: Sequence[str], choices: Choices, *, recrawl: bool = False) -> None:
        if not store.location.startswith("s3://"):
            raise UsageError(
                "A cluster's disks end with it, so its crawl must be on S3. Give --dir s3://bucket/prefix."
            )
        _refuse_credentials(seeds, choices)
        self.store = store
        self.local_files: dict[str, Path] = {}
        self._folder = f"emr/launches/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:6]}"
        self.settings_toml = self._settings_file(choices)
        self.arguments = [
            *("crawl", "--dir", store.location, "--config", f"{HOME}/settings.toml"),
            *(["--recrawl"] if recrawl else []),
            # TOML has no way to say "back to the default".
            *(f"--set={name}=" for name, value in choices.items() if value is None),
            *(self._seed_argument(word, choices) for word in seeds),
        ]

    def url(self, name: str = "") -> str:
        return self.store.url(f"{self._folder}/{name}")

    def upload(self, architecture: str, extra_packages: Sequence[str] = ()) -> None:
        with tempfile.TemporaryDirectory(prefix="warcmill-wheels-") as scratch:
            wheels = packages.download_wheels(Path(scratch), architecture, extra_packages)
            for name, path in (self.local_files | {f"node/wheels/{wheel.name}": wheel for wheel in wheels}).items():
                self._copy(name, path)
        made = {
            "node/warcmill.zip": packages.own_code(),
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

    def _settings_file(self, choices: Choices) -> str:
        # The cluster has its own way to S3, and Spark's properties are in the request.
        kept = {name: value for name, value in choices.items() if not name.startswith(("s3.", "spark."))}
        settings = sources.build(choices)
        if settings.rules.files:
            kept["rules.files"] = [self._on_nodes(path) for path in settings.rules.files]
        for name, path in ("fetch.ca_file", settings.fetch.ca_file), ("focus.model", settings.focus.model):
            if path:
                kept[name] = self._on_nodes(path)
        pairs = [(name, value) for name, value in kept.items() if value is not None]
        # JSON's strings, numbers and lists are TOML's too.
        return "".join(f"{json.dumps(name)} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in pairs)

    def _on_nodes(self, path: str) -> str:
        name = f"files/{len(self.local_files)}/{Path(path).name}"
        self.local_files[f"node/{name}"] = Path(path)
        return f"{HOME}/{name}"

    def _seed_argument(self, word: str, choices: Choices) -> str:
        if word == "-":
            raise UsageError("A cluster cannot read seeds from standard input. Put them in a file.")
        if "://" in word or not (path := Path(word).expanduser()).exists():
            seeds_from(word, sources.build(choices))  # reads nothing yet, but refuses a misspelt file's name
            return word
        name = f"seeds/{len(self.local_files)}/{path.resolve().name}"
        if not path.is_dir():
            self.local_files[name] = path
        elif files := lists_in(path):
            self.local_files |= {f"{name}/{file.relative_to(path).as_posix()}": file for file in files}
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
