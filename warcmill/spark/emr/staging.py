"""What one launch puts under DIR/emr/launches/ID/. Every node copies node/ from there to HOME."""

import base64
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import uuid
import zipfile
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

import warcmill
from warcmill.config import sources
from warcmill.config.settings import RUN_ONLY, Settings
from warcmill.config.sources import Choices
from warcmill.crawldb.inject.seed_sources import lists_in, seeds_from
from warcmill.errors import UsageError, WarcmillError
from warcmill.parse import documents
from warcmill.spark import shipping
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
            wheels = download_wheels(Path(scratch), architecture, extra_packages)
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
        is_secret_file = value and (name == "signing.key" or (name.startswith("sites.") and name.endswith(".cookies")))
        if (
            is_secret_file
            or (is_saved and value != saved.get(name))
            or (name.startswith("spark.") and _SECRET_NAME.search(name))
        ):
            raise UsageError(
                f"{name} holds a credential, which a launch would leave readable on S3 or in EMR. Leave it out: "
                "the nodes reach S3 by their instance profile, and a proxy can admit them by their IP address."
            )
    if any(_SECRET_IN_URL.search(word) for word in seeds):
        raise UsageError("A seed's URL holds what may be a credential, which EMR would show. Name a file instead.")


_PACKAGE = Path(warcmill.__file__).parent
# With a patch number, since pip takes 3.11 for 3.11.0 and some libraries refuse that.
_PYTHON = (3, 11, 7)
# Amazon Linux 2023 has glibc 2.34, and pip takes only the very tags that it is given.
_LINUXES = [*(f"manylinux_2_{minor}" for minor in range(34, 16, -1)), "manylinux2014"]


def _own_wheel(folder: Path) -> Path:
    """The package as it is imported here, so a checkout and an installed release go the same way."""
    name = f"warcmill-{warcmill.__version__}"
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    head = ["Metadata-Version: 2.1", "Name: warcmill", f"Version: {warcmill.__version__}"]
    about = {
        "METADATA": [*head, *(f"Requires-Dist: {line}" for line in requirements())],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: warcmill", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "warcmill = warcmill.cli:main"],
    }
    files |= {f"{name}.dist-info/{file}": "\n".join([*lines, ""]).encode() for file, lines in about.items()}
    record = f"{name}.dist-info/RECORD"
    digests = {file: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode() for file, data in files.items()}
    hashes = (f"{file},sha256={digests[file].rstrip('=')},{len(data)}\n" for file, data in files.items())
    files |= {record: "".join([*hashes, f"{record},,\n"]).encode()}
    wheel = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, data in files.items():
            archive.writestr(file, data)
    return wheel


def requirements() -> list[str]:
    """The packages that the nodes need, without pyspark, which EMR supplies."""
    required = [line for line in _declared() if not re.search(r"^pyspark\b|\bextra *==", line)]
    return required + documents.installed_libraries()


def download_wheels(folder: Path, architecture: str, extra: Sequence[str] = ()) -> list[Path]:
    """Ours and all that it needs. Through pip, so that the user's mirror and certificates hold."""
    pins = folder / "pins.txt"
    pins.write_text("\n".join(_installed_versions()))
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-input"),
        *("--only-binary=:all:", "--python-version={}.{}.{}".format(*_PYTHON), "--implementation=cp"),
        *(f"--platform={linux}_{architecture}" for linux in _LINUXES),
        *(f"--constraint={pins}", f"--dest={folder}", "--", str(_own_wheel(folder)), *extra),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise WarcmillError(
            f"pip could not download the nodes' wheels for {architecture}:\n{done.stderr.strip()[-1500:]}\n"
            "Check that pip is installed and reaches its index, and that each --package has such a wheel."
        )
    return sorted(folder.glob("*.whl"))


def _declared() -> list[str]:
    """In a checkout, the installed metadata is only as new as the last `pip install`."""
    file = _PACKAGE.parent / "pyproject.toml"
    project = tomllib.loads(file.read_text(encoding="utf-8")).get("project", {}) if file.is_file() else {}
    return project["dependencies"] if project.get("name") == "warcmill" else metadata.requires("warcmill") or []


def _installed_versions() -> list[str]:
    """What has been tried on this machine. Under another Python these versions may not exist for the nodes'."""
    if sys.version_info[:2] != _PYTHON[:2]:
        return []
    # A package from a folder or a URL has no wheel of that version on the index.
    found = reversed([package for package in metadata.distributions() if not package.read_text("direct_url.json")])
    versions = {re.sub(r"[-_.]+", "-", package.name).lower(): package.version for package in found if package.name}
    return [f"{name}=={version}" for name, version in versions.items()]
