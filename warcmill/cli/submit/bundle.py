"""One file that holds a stage with all that it needs of this machine, and that Python runs as it is.

It is a zip application with a script's name. As the job's own file it goes to the driver alone, and takes the place of
no --files or --archives that the user has given.
"""

import json
import shutil
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from warcmill.cli.options import Options
from warcmill.cli.submit.relay import Relay
from warcmill.config.settings import Settings
from warcmill.crawldb.inject.seed_sources import seeds_from
from warcmill.errors import UsageError
from warcmill.spark import shipping
from warcmill.textfiles import SENT_FILES

_HOME = "warcmill-stage"  # in the driver's working folder
# Python before 3.13 runs no zip application that needs 64-bit sizes.
_MAX_BYTES = (1 << 31) - (1 << 20)
_MAIN = f"""
import json, os, sys, tarfile, zipfile

with zipfile.ZipFile(sys.argv[0]) as bundle:
    stage = json.loads(bundle.read("stage.json"))
    with tarfile.open(fileobj=bundle.open("files.tar.gz"), mode="r|gz") as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall("{_HOME}")
sys.path.insert(0, os.path.abspath("{_HOME}"))
os.environ.update(stage.pop("environment"), {SENT_FILES}=os.path.abspath("{_HOME}/{shipping.SENT}"))

from warcmill.cli.submit.relay import drive

sys.exit(drive(**stage))
"""


def write_bundle(
    folder: Path, stage: str, options: Options, words: Sequence[str], settings: Settings, relay: Relay
) -> Path:
    """Write the bundle into `folder`. `words` are the stage's own arguments; `settings` include the saved ones."""
    config, resets = shipping.as_config(options.choices())
    (folder / "settings.toml").write_text(config, encoding="utf-8")
    files = shipping.named_files(settings) | {"settings.toml": folder / "settings.toml"}
    arguments = [stage, "--dir", relay.store.location, "--config", f"{_HOME}/settings.toml", *resets]
    arguments += ["--json"] * options.as_json + ["--verbose"] * options.verbose
    for number, word in enumerate(words):
        if stage == "inject" and (path := _seed_list(word, folder, settings)):
            files[name := f"seeds/{number}/{path.name}"] = path
            word = f"{_HOME}/{name}"
        arguments.append(word)
    try:
        archive = shipping.pack_code(settings, folder, files)
    except OSError as error:
        raise UsageError(f"The stage's files cannot be packed: {error}. Check the path, and TMPDIR.") from None
    if archive.stat().st_size > _MAX_BYTES:
        raise UsageError("A driver in the cluster can be sent 2 GB of packed seed lists. Put them on S3.")
    order = {"location": relay.store.location, "endpoint": settings.s3.endpoint, "name": relay.name}
    with zipfile.ZipFile(path := folder / f"{stage}.py", "w") as bundle:
        bundle.writestr("__main__.py", _MAIN)
        bundle.writestr(
            "stage.json", json.dumps(order | {"arguments": arguments, "environment": shipping.aws_environment()})
        )
        bundle.write(archive, "files.tar.gz")
    return path


def _seed_list(word: str, folder: Path, settings: Settings) -> Path | None:
    """The file or folder on this machine that a seed argument stands for, if it is one."""
    if word == "-" or ("://" not in word and Path(word).is_fifo()):
        with (path := folder / f"piped-{Path(word).name}").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer if word == "-" else Path(word).open("rb"), copy)  # noqa: SIM115
        return path
    if "://" not in word and (path := Path(word).expanduser()).exists():
        return path.resolve()
    if not word.startswith("s3"):
        seeds_from(word, settings)  # reads nothing yet, but refuses a misspelt file's name
    return None
