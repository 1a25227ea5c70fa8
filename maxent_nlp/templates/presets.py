"""Where the built-in template files and lexicons are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has them inside the package. In a checkout they lie beside it, installed or not.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "feature_templates"
