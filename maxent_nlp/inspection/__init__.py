"""Explanations, reports and experiments on templates and models. Each function is imported on first use."""

import importlib
from typing import Any

# The module that defines each function. The two never share a name, since importing the module would hide the function.
_MODULE_OF = {
    "ablate": "ablation",
    "diff": "difference",
    "explain": "explanation",
    "inspect": "summary",
    "report": "reporting",
    "review": "reviewing",
    "suggest": "suggestion.suggesting",
    "try_template": "trial",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
