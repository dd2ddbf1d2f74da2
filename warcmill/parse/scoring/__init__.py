"""Focus: how relevant a page is, and how promising each of its links is."""

from warcmill.parse.scoring.combining import build_scorer
from warcmill.parse.scoring.scorer import Scorer

__all__ = ["Scorer", "build_scorer"]
