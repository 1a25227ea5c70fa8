"""nltk's word tokeniser and stemmer, without `import nltk`, which loads scipy.stats and takes seconds."""

import builtins
import functools
import importlib.util
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any


class _LazyModule:
    """Stands for an nltk module. Packages are never run; a module runs, privately, when a name in it is first read."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        module = _run(self.__name)
        return getattr(module, attribute) if module else _LazyModule(f"{self.__name}.{attribute}")


def _import(name: str, scope: Any = None, local_scope: Any = None, names: Any = (), level: int = 0) -> Any:
    if name.partition(".")[0] == "nltk":
        return _LazyModule(name if names else "nltk")
    return builtins.__import__(name, scope, local_scope, names, level)


@functools.cache
def _run(name: str) -> ModuleType | None:
    package = importlib.util.find_spec("nltk")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'nltk'")
    path = Path(package.origin).parents[1].joinpath(*name.split(".")).with_suffix(".py")
    if not path.is_file():
        return None
    module = ModuleType(name)
    vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": _import})
    SourceFileLoader(name, str(path)).exec_module(module)
    return module


@functools.cache
def word_tokenizer() -> Any:
    return _LazyModule("nltk.tokenize.destructive").NLTKWordTokenizer()


@functools.cache
def english_stemmer() -> Any:
    return _LazyModule("nltk.stem.snowball").EnglishStemmer()
