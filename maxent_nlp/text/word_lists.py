"""The built-in lexicons, and the folder that holds them and the presets."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has them inside the package. In a checkout they lie beside it, installed or not.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "feature_templates"


@cache
def built_in_lexicons() -> dict[str, tuple[str, ...]]:
    """Return the entries of each built-in lexicon, by name. The result is cached, so callers must not change it.

    A lexicon holds both languages: `negators` joins `negators.en.txt` and `negators.zh.txt`.
    """
    lexicons: dict[str, tuple[str, ...]] = {}
    for file in sorted((PRESETS / "lexicons").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            name = file.name.partition(".")[0]
            lines = [line.strip() for line in file.read_text(encoding="utf-8").splitlines()]
            entries = [*lexicons.get(name, ()), *filter(None, lines)]
            lexicons[name] = tuple(dict.fromkeys(entries))  # drops repeats and keeps the order
    return lexicons


@cache
def known_english() -> frozenset[str]:
    """Return the words of the built-in lexicons. They decide how a stretched word or a hashtag is read."""
    all_entries = " ".join(entry for entries in built_in_lexicons().values() for entry in entries)
    return frozenset(all_entries.lower().split())
