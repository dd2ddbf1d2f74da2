"""keygen: a key for signing requests, and the directory that publishes it."""

import os
import time
from pathlib import Path
from typing import Annotated

from warcmill.cli.options import Json, Verbose, argument, option
from warcmill.cli.output import heading, say, show_json
from warcmill.errors import UsageError

_DAY = 86_400


def keygen(
    site: Annotated[str, argument("SITE", "Where you will publish the key, such as https://bot.example.com.")],
    folder: Annotated[Path, option("FOLDER", "Where to write. A key that is there is kept.", "--out")] = Path(
        "bot-key"
    ),
    days: Annotated[int, option("N", "How long the directory's own signature lasts.", min=1, max=3650)] = 365,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Make a key for Web Bot Auth, and the signed directory to publish on your site."""
    from warcmill.config import sources
    from warcmill.config.examples import as_toml
    from warcmill.net.signing import DIRECTORY_PATH, SigningKey

    given = (site if "://" in site else f"https://{site}").lower().removesuffix(DIRECTORY_PATH)
    origin = sources.build({"signing.directory": given}, "SITE").signing.directory or ""
    private, public, header_file = folder / "private.pem", folder / "public" / DIRECTORY_PATH, folder / "headers.txt"
    is_kept, now = private.exists(), int(time.time())
    key = SigningKey.read(str(private)) if is_kept else SigningKey()
    authority = origin.removeprefix("https://").removesuffix(":443")
    body, headers = key.directory(authority, created=now, expires=now + days * _DAY)
    try:
        public.parent.mkdir(parents=True, exist_ok=True)
        if not is_kept:
            with open(os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(key.pem())
        public.write_bytes(body)
        header_file.write_text("".join(f"{name}: {value}\n" for name, value in headers))
    except OSError as error:
        raise UsageError(f"Cannot write in {folder}: {error.strerror}. Name another folder with --out.") from None
    url = f"{origin}/{DIRECTORY_PATH}"
    if as_json:
        files = {"key": str(private), "directory": str(public), "headers": str(header_file)}
        show_json({"key_id": key.id, "url": url} | files)
        return
    say(f"{'Kept' if is_kept else 'Wrote'} the private key {private}. Keep it secret.")
    say(f"Publish {public} at {url}, with the response headers in {header_file}.")
    say(f"Those headers expire in {days:,} days. Run this command again to renew them.")
    heading("Then add this to your settings")
    for line in "[signing]", f"key = {as_toml(str(private.absolute()))}", f"directory = {as_toml(origin)}":
        print(line)
