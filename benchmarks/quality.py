"""How often the quality presets decide as datatrove's filters do, on the main text of real pages.

    python -m benchmarks.quality FOLDER...    (each with html/*.html.gz)

Needs spaCy, with which datatrove splits words. The exit status is 1 if a preset agrees on less than 99%.
"""

import argparse
import gzip
import sys
import time
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline import filters

from warcmill.parse.main_text import main_text
from warcmill.parse.quality import PRESETS, Preset, broken_rule, measure

TARGET = 0.99


def datatrove_keeps(text: str) -> dict[Preset, bool]:
    """The verdict of each preset's filters, set up as in datatrove's examples/fineweb.py."""
    document = Document(text, "")
    gopher = filters.GopherRepetitionFilter(), filters.GopherQualityFilter()
    further = filters.C4QualityFilter(filter_no_terminal_punct=False), filters.FineWebQualityFilter()
    is_kept = all(step.filter(document) is True for step in gopher)
    return {"gopher": is_kept, "fineweb": is_kept and all(step.filter(document) is True for step in further)}


def warcmill_keeps(text: str) -> dict[Preset, bool]:
    signals = measure(text)
    return {preset: broken_rule(preset, signals) is None for preset in PRESETS}


def main_texts(folders: list[Path]) -> Iterator[str]:
    """Without the empty ones, which export drops before any preset sees them."""
    for folder in folders:
        files = sorted(folder.glob("html/*.html.gz")) or sys.exit(f"{folder} has no html/*.html.gz.")
        yield from filter(None, (main_text(gzip.decompress(file.read_bytes())).rstrip("\n") for file in files))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    folders = parser.parse_args().folders
    if not find_spec("spacy"):
        sys.exit("datatrove needs spaCy. Install it with `pip install spacy`.")
    texts, verdicts = list(main_texts(folders)), []
    for judge in warcmill_keeps, datatrove_keeps:
        judge("This loads the tokenizer.")
        before = time.process_time()
        verdicts.append(list(map(judge, texts)))
        print(f"{judge.__name__}: {1000 * (time.process_time() - before) / len(texts):.1f} CPU ms a text")
    shares = []
    for preset in PRESETS:
        pairs = Counter((ours[preset], theirs[preset]) for ours, theirs in zip(*verdicts, strict=True))
        shares.append((pairs[True, True] + pairs[False, False]) / len(texts))
        print(
            f"{preset}: agrees on {shares[-1]:.2%} of {len(texts):,} texts. Both keep {pairs[True, True]}, "
            f"only warcmill {pairs[True, False]}, only datatrove {pairs[False, True]}."
        )
    return 0 if min(shares) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
