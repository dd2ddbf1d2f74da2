"""Quality signals of a text, and the presets that judge it by them: Gopher's rules and FineWeb's."""

from warcmill.parse.quality.presets import PRESETS, Preset, Rule, broken_rule, can_judge
from warcmill.parse.quality.signals import Signals, measure

__all__ = ["PRESETS", "Preset", "Rule", "Signals", "broken_rule", "can_judge", "measure"]
