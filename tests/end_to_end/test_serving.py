import json
import runpy
import subprocess
import sys
import threading
from http.client import HTTPConnection

import pytest
from conftest import ROOT

from maxent_nlp import Classifier, Tagger, read_corpus

AFTER_WARM_UP = """
import gc, sys
from maxent_nlp import load
from maxent_nlp.runtime.kernels import Kernel

def loaded():
    kernels = [thing for thing in gc.get_objects() if isinstance(thing, Kernel)]
    return {(kernel.__name__, kernel._interpreted_seconds) for kernel in kernels} | set(sys.modules)

model = load(sys.argv[1]).warm_up()
before = loaded()
for path in sys.argv[2:]:
    for line in open(path, encoding="utf-8"):
        model.predict(line.split("\\t")[1])
print("numba" in before, sorted(map(str, loaded() - before)))
"""


@pytest.mark.parametrize(("kind", "corpus"), [(Classifier, "sentiment_zh.tsv"), (Tagger, "pos_en.txt")])
def test_nothing_is_loaded_after_warm_up(kind, corpus, tmp_path):
    kind().fit(read_corpus(ROOT / "corpora" / corpus)).save(tmp_path / "model")
    command = [sys.executable, "-c", AFTER_WARM_UP, tmp_path / "model", *ROOT.glob("corpora/sentiment_*.tsv")]
    assert subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout == "True []\n"


def test_the_example_server_answers_and_survives_bad_requests():
    with runpy.run_path(str(ROOT / "examples/serve.py"))["server_for"]("sentiment", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def post(body, **headers):
            connection = HTTPConnection(*server.server_address)
            connection.request("POST", "/", body.encode(), headers)
            with connection.getresponse() as response:
                return response.status, json.load(response)

        assert server.server_address[0] == "127.0.0.1"
        assert [post(body)[0] for body in ("{", "[1]", '"text"')] == [400] * 3
        assert post("", **{"Content-Length": "2000000"})[0] == 413
        assert post("[]") == (200, [])
        assert [own["label"] for own in post('["I am not happy", "很好吃"]')[1]] == ["negative", "positive"]
        server.shutdown()
