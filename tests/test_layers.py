"""Imports point one way, as docs/architecture.md lays out, and a command imports only what it uses."""

import ast
import subprocess
import sys

from conftest import ROOT

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import COMMANDS

LAYERS = [
    *("errors", "outputs", "arrays", "prefetching", "kernels", "parallel", "progress", "memory", "sparse"),
    *("corpus", "text", "examples", "templates", "features", "objective", "trainers", "model", "selection"),
    *(
        "indicators",
        "table_templates",
        "sklearn_protocol",
        "estimator",
        "loading",
        "classifier",
        "tagger",
        "transformer",
    ),
    *("scale", "inspection", "function_model", "cli", *COMMANDS, "__main__"),
]


def test_no_module_imports_a_higher_layer_when_it_loads():
    upward = []
    for path in (ROOT / "maxent_nlp").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("maxent_nlp"):
                names = node.module.split(".")[1:2] or [n.name for n in node.names if n.name != "__version__"]
                upward += [(path.name, name) for name in names if LAYERS.index(name) > LAYERS.index(layer)]
    assert upward == []


def test_one_prediction_loads_no_heavy_library(corpora, tmp_path):
    Classifier().fit(read_corpus(corpora / "sentiment_en.tsv")).save(tmp_path / "model")
    script = 'import sys, maxent_nlp; print(maxent_nlp.load(sys.argv[1]).predict("it isn\'t good"), *sys.modules)'
    output = subprocess.run([sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True)
    label, *modules = output.stdout.split()
    assert label == "-1"
    assert {"numba", "scipy", "nltk", "yaml", "rjieba", "sklearn"}.isdisjoint(modules)
