"""Explanations, reports and experiments on templates and models. Each function is imported on first use."""

import importlib
from typing import Any

# No module is named after its function, since importing the module would then hide the function.
_HOMES = {
    "ablate": "ablation",
    "diff": "difference",
    "explain": "explanation",
    "inspect": "summary",
    "report": "reporting",
    "review": "reviewing",
    "suggest": "suggestion.suggesting",
    "try_template": "trial",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
