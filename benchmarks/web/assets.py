"""Invented scripts, JSON, style sheets and drawings, which compress about as well as real ones."""

import json
import random
import re
from collections.abc import Callable

_STOCK = 6000
_STATEMENTS = (
    "function {a}(e,t){{return e&&e.{b}?t.{c}(e,{n}):null}}",
    'var {a}=window.{b}||{{}};{a}.{c}="{a}-{b}";',
    'if(typeof {a}!=="undefined"&&{a}.length<{n}){{{b}.push({{{c}:{a}}})}}',
    "for(var i=0;i<{a}.length;i++){{{b}[i]={a}[i].{c}}}",
    'document.addEventListener("{a}",function(e){{{b}.{c}(e.target,{n})}});',
    "{a}.innerHTML='<div class=\"{b}\">'+{c}+'<\\/div>';",
)
_DECLARATIONS = (
    *("display:flex", "position:relative", "align-items:center", "box-sizing:border-box", "overflow:hidden"),
    *("margin:0 {n}px", "padding:{n}px", "font-size:{n}px", "max-width:{n}%", "background-color:#{n:02x}{n:02x}ff"),
)


class Assets:
    """No piece holds an address, which some crawlers would fetch and others would not."""

    def __init__(self, rng: random.Random, prose: str) -> None:
        self._rng = rng
        self._words = rng.sample(sorted(set(re.findall(r"\b[a-z]{3,9}\b", prose))), 500)
        # A few names are common and most are rare, as in real code.
        self._names = [self._words[int(500 * rng.random() ** 5)] for _ in range(_STOCK)]
        self._classes = [f"{self.name()}__{self.name()}" for _ in range(150)]
        makers: list[Callable[[], str]] = [self._statement, self._object, self._rule, self._curve]
        self._statements, self._objects, self._rules, self._curves = (
            [make() for _ in range(_STOCK)] for make in makers
        )

    def name(self) -> str:
        return self._rng.choice(self._names)

    def class_names(self) -> str:
        return " ".join(self._rng.choices(self._classes, k=self._rng.choice((1, 1, 2, 3))))

    def script(self, size: float) -> str:
        return "".join(self._run(self._statements, size))

    def json(self, size: float) -> str:
        return f"[{','.join(self._run(self._objects, size))}]"

    def style_sheet(self, size: float) -> str:
        return "".join(self._run(self._rules, size))

    def outline(self, size: float) -> str:
        return f"M0 0{''.join(self._run(self._curves, size))}z"

    def _run(self, stock: list[str], size: float) -> list[str]:
        pieces, at = [], self._rng.randrange(_STOCK)
        while size > 0:
            pieces.append(stock[at % _STOCK])
            size -= len(pieces[-1])
            at += 1
        return pieces

    def _statement(self) -> str:
        names = {slot: self.name() for slot in "abc"}
        return self._rng.choice(_STATEMENTS).format(**names, n=self._rng.randrange(100))

    def _object(self) -> str:
        fields = {"id": self._rng.randrange(10**6), "name": self.name(), self.name(): {self.name(): [True, None]}}
        return json.dumps(fields, separators=(",", ":"))

    def _rule(self) -> str:
        declarations = ";".join(self._rng.sample(_DECLARATIONS, 3)).format(n=self._rng.randrange(40))
        return f".{self.class_names().replace(' ', ' .')}{{{declarations}}}"

    def _curve(self) -> str:
        return "c" + " ".join(f"{self._rng.uniform(-9, 9):.1f}" for _ in range(6))
