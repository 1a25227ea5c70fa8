"""The built-in lexicons, and the folder that holds them and the presets."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has them inside the package. In a checkout they lie beside it, installed or not.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "feature_templates"


@cache
def built_in_lexicons() -> dict[str, tuple[str, ...]]:
    """Each list holds both languages. Callers must not change the result."""
    lexicons: dict[str, tuple[str, ...]] = {}
    for file in sorted((PRESETS / "lexicons").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            name = file.name.partition(".")[0]
            lines = [line.strip() for line in file.read_text(encoding="utf-8").splitlines()]
            lexicons[name] = tuple(dict.fromkeys([*lexicons.get(name, ()), *filter(None, lines)]))
    return lexicons


@cache
def known_english() -> frozenset[str]:
    """The lexicons' words, by which a stretched word or a hashtag is read."""
    return frozenset(" ".join(entry for entries in built_in_lexicons().values() for entry in entries).lower().split())
