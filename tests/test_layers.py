"""Imports point one way, as docs/architecture.md lays out, and a command imports only what it uses."""

import ast
import graphlib
import subprocess
import sys

from conftest import ROOT

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import COMMANDS

LAYERS = [
    "errors",
    "runtime",
    "text",
    "corpus",
    "data",
    "writing",
    "templates",
    "engine",
    "codegen",
    "features",
    "matching",
    "store",
    "objective",
    "trainers",
    "encoders",
    "model",
    "configuring",
    "evaluation",
    "training",
    "inspection",
    "estimators",
    "function_model",
    "cli",
    *COMMANDS,
    "__main__",
]


def imports():
    """Each module's imports from the package, those inside functions and for type checkers too."""
    files = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in (ROOT / "maxent_nlp").rglob("*.py")}
    files = {name.removesuffix(".__init__"): path for name, path in files.items() if name != "maxent_nlp.__init__"}
    found = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                found[name] |= {other if other in files else node.module for other in named} & files.keys()
    return found


def test_no_module_imports_a_higher_layer():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    assert [(name, other) for name, others in imports().items() for other in others if layer(other) > layer(name)] == []


def test_there_is_no_circle():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_one_prediction_loads_no_heavy_library(corpora, tmp_path):
    Classifier().fit(read_corpus(corpora / "sentiment_en.tsv")).save(tmp_path / "model")
    script = 'import sys, maxent_nlp; print(maxent_nlp.load(sys.argv[1]).predict("it isn\'t good"), *sys.modules)'
    output = subprocess.run([sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True)
    label, *modules = output.stdout.split()
    assert label == "-1"
    assert {"numba", "scipy", "nltk", "yaml", "rjieba", "sklearn"}.isdisjoint(modules)
