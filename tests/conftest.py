import math
import random
from pathlib import Path

import pytest

from maxent_nlp.cli.main import main
from maxent_nlp.features import spec
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.text import symbols

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, which is kept beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def corpora():
    return ROOT / "corpora"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        capsys.readouterr()
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def compiled():
    """Runs a test as a job that is large enough to wait for compiled kernels."""
    with job_of(math.inf):
        yield


@pytest.fixture(params=["interpreted", "compiled"])
def both_routes(request, monkeypatch):
    """Runs a test with kernels in the interpreter and compiled, whatever ran before it."""
    monkeypatch.setattr(kernels.Kernel, "__call__", lambda self, *given: getattr(self, request.param)(*given))
    for module in symbols, spec:
        monkeypatch.setattr(module, "is_index_faster", lambda: request.param == "compiled")


WORDS = {
    "art": "paint canvas gallery",
    "food": "bread soup cheese",
    "sport": "goal match coach",
    "tech": "chip code cloud",
}


@pytest.fixture(scope="session")
def make_text():
    def make(rng, topics):
        words = [rng.choice(WORDS[topic].split()) for topic in topics for _ in range(2)]
        return " ".join(words + [f"w{rng.randrange(60)}" for _ in range(4)])

    return make


@pytest.fixture(scope="session")
def topics(make_text):
    rng, labels = random.Random(0), [*WORDS] * 30
    return [make_text(rng, [label]) for label in labels], labels
