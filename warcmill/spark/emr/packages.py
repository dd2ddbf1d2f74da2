"""The code that the nodes install: wheels of this warcmill and of what it needs."""

import base64
import hashlib
import re
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import warcmill
from warcmill.errors import WarcmillError
from warcmill.parse import documents

_PACKAGE = Path(warcmill.__file__).parent
# With a patch number, since pip takes 3.11 for 3.11.0 and some libraries refuse that.
_PYTHON = (3, 11, 7)
# Amazon Linux 2023 has glibc 2.34, and pip takes only the very tags that it is given.
_LINUXES = [*(f"manylinux_2_{minor}" for minor in range(34, 16, -1)), "manylinux2014"]


def own_wheel(folder: Path) -> Path:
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
    hashes = (f"{file},sha256={_hash(data)},{len(data)}\n" for file, data in files.items())
    files |= {record: "".join([*hashes, f"{record},,\n"]).encode()}
    wheel = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, data in files.items():
            archive.writestr(file, data)
    return wheel


def requirements() -> list[str]:
    """Without pyspark, which EMR supplies."""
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
        *(f"--constraint={pins}", f"--dest={folder}", "--", str(own_wheel(folder)), *extra),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise WarcmillError(
            f"pip could not download the nodes' wheels for {architecture}:\n{done.stderr.strip()[-1500:]}\n"
            "Check that pip is installed and reaches its index, and that each --package has such a wheel."
        )
    return sorted(folder.glob("*.whl"))


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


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
