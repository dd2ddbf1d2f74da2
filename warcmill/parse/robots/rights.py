"""What a whole site says about mining and AI training: in tdmrep.json, and by turning AI crawlers away."""

import json
from collections.abc import Sequence

from warcmill.parse.robots.rules import canonical_target, parse_pattern, rules_naming

TDMREP_PATH = "/.well-known/tdmrep.json"
MAX_TDMREP_BYTES = 100 << 10
_MAX_LOCATIONS = 200

# Crawlers that gather training data, and names that exist only to opt out of training. Those for AI search and for a
# user's single requests are left out, since turning them away says nothing of training.
AI_TRAINING_AGENTS = (
    *("GPTBot", "ClaudeBot", "anthropic-ai", "Google-Extended", "Applebot-Extended", "CCBot", "Meta-ExternalAgent"),
    *("FacebookBot", "Bytespider", "cohere-training-data-crawler", "AI2Bot", "Ai2Bot-Dolma", "Webzio-Extended"),
    *("PanguBot", "omgili"),
)
# In the `signals` column, each of these forbids training.
AGAINST_TRAINING = ("ai-train=no", "train-ai=n", "tdm-reservation=1")

Reservations = Sequence[tuple[str, bool]]  # locations in the file's order, each with whether rights are reserved there


def parse_tdmrep(body: bytes) -> Reservations:
    """The rules of a tdmrep.json (W3C TDMRep). Any other body gives none."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return []
    rules = [rule for rule in (document if isinstance(document, list) else [document]) if isinstance(rule, dict)]
    return [
        (rule["location"][:2048], rule["tdm-reservation"] in (1, "1"))
        for rule in rules[:_MAX_LOCATIONS]
        if isinstance(rule.get("location"), str) and rule.get("tdm-reservation") in (0, 1, "0", "1")
    ]


def reservation_for(rules: Reservations, target: str) -> bool | None:
    """What the first rule that matches says. Locations are written as in robots.txt."""
    for location, is_reserved in rules:
        _, patterns = parse_pattern(location.encode(errors="replace"))
        if any(pattern.matches(canonical_target(target)) for pattern in patterns):
            return is_reserved
    return None


class TrainingBans:
    """Where a robots.txt turns away a crawler for AI training by name."""

    def __init__(self, body: bytes) -> None:
        self._named = rules_naming(body, AI_TRAINING_AGENTS)

    def covers(self, target: str) -> bool:
        return any(rules.forbidding_rule(target) for rules in self._named)
