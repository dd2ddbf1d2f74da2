"""Counts tokens with a Hugging Face tokenizer that the user names."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from warcmill.errors import UsageError


@dataclass(frozen=True)
class TokenCounter:
    """A tokenizer as its JSON, which goes to the tasks so that only the driver needs the file or the Hub."""

    definition: str

    @classmethod
    def load(cls, name: str) -> "TokenCounter":
        """`name` is a tokenizer.json, a folder that has one, or a model on the Hugging Face Hub."""
        tokenizer, path = _library().Tokenizer, Path(name).expanduser()
        file = path / "tokenizer.json" if path.is_dir() else path
        is_local = path.exists() or name.endswith(".json") or name.startswith((".", "/", "~"))
        try:
            counter = cls((tokenizer.from_file(str(file)) if is_local else tokenizer.from_pretrained(name)).to_str())
            counter("")
        except Exception as error:  # the library and the Hub's client have no common class
            cause = " ".join(str(error).split())[:200]
            raise UsageError(
                f"The tokenizer {name} cannot be loaded ({cause}). Name a tokenizer.json file, or a model on the "
                "Hugging Face Hub such as openai-community/gpt2."
            ) from None
        return counter

    def __call__(self, text: str) -> int:
        """The text's own tokens: none is added, and a model's limit on length does not cut them."""
        return len(_compiled(self.definition).encode(text, add_special_tokens=False, padding=None, truncation=None))


@lru_cache(maxsize=1)
def _compiled(definition: str) -> Any:
    library = _library()
    library.set_max_threads(1)  # Each core has a task of its own.
    return library.Tokenizer.from_str(definition).compile()


def _library() -> Any:
    try:
        import tokenizers
        from tokenizers import CompiledTokenizer  # noqa: F401 (new in 1.0)
    except ImportError:
        raise UsageError(
            "--tokenizer needs tokenizers 1.0 or later. Install it with `pip install 'tokenizers>=1'`."
        ) from None
    return tokenizers
