"""The text and links of real PDF files, against poppler's.

    apt-get install poppler-utils debian-reference-en debian-reference-de developers-reference debian-policy
    python -m benchmarks.documents /usr/share/de*-reference/*.pdf /usr/share/doc/debian-policy/policy.pdf.gz

Words are compared as multisets, since the two order a table's cells differently. Each character of Chinese or
Japanese is a word. The exit status is 1 if a file gives under 95% of poppler's words or links.
"""

import gzip
import re
import subprocess
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path

from warcmill.parse.documents.pdf import parse_pdf

MIN_RECALL = 0.95
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_LISTED_URL = re.compile(r"^ *\d+ +Annotation +(.+)$", re.MULTILINE)


def words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(unicodedata.normalize("NFKC", text)))


def poppler(body: bytes, *command: str) -> str:
    return subprocess.run(command, input=body, capture_output=True, check=True).stdout.decode(errors="replace")


def compare(path: Path) -> bool:
    body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    started = time.process_time()
    page = parse_pdf(body, None)
    seconds = time.process_time() - started
    ours, theirs = words(page.text), words(poppler(body, "pdftotext", "-", "-"))
    shared = (ours & theirs).total()
    recall, precision = shared / max(theirs.total(), 1), shared / max(ours.total(), 1)
    links, listed = {link[0] for link in page.links}, set(_LISTED_URL.findall(poppler(body, "pdfinfo", "-url", "-")))
    print(
        f"{path.name:28} {theirs.total():8,} words, "
        f"recall {recall:.3f}, precision {precision:.3f}; {len(links & listed):,} of {len(listed):,} links, "
        f"{len(links - listed)} more; {seconds:.2f} s {page.parse_error or ''}"
    )
    return recall >= MIN_RECALL and len(links & listed) >= MIN_RECALL * len(listed)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    results = [compare(Path(name)) for name in sys.argv[1:]]
    sys.exit(not all(results))
