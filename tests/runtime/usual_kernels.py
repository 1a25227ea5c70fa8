"""Record which kernels each kind of job calls. Run as a script, it rewrites the package's list of them."""

import json
import math
from pathlib import Path
from unittest import mock

import numpy as np

from maxent_nlp import Classifier, Tagger, read_corpus
from maxent_nlp.runtime.compiling.worker_main import USUAL_KERNELS
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.runtime.kernels import Composite, Kernel

CORPORA = Path(__file__).resolve().parents[2] / "corpora"


def describe(value):
    """Do the opposite of `worker_main.example_of`."""
    if isinstance(value, tuple):
        return [f"{type(value).__module__}:{type(value).__name__}", *map(describe, value)]
    if isinstance(value, np.ndarray):
        return f"{'' if value.flags.writeable else 'readonly '}{value.dtype}[{','.join(':' * value.ndim)}]"
    return str(np.asarray(value).dtype)


def calls_of(job):
    """Return each distinct call of a kernel that the job makes, in order, as the kernel's name and its types."""
    calls, compiled = [], Kernel.compiled

    def record(kernel, *arguments):
        if isinstance(kernel, Composite):
            return kernel.interpreted(*arguments)
        call = [f"{kernel.__module__}:{kernel.__name__}", *map(describe, arguments)]
        if call not in calls:
            calls.append(call)
        return compiled(kernel, *arguments)

    with mock.patch.multiple(Kernel, __call__=record, compiled=record), job_of(math.inf):
        job()
    return calls


def usual_kernels():
    """Return the calls of each kind of job. The corpora are large enough to be trained in float32, as most are."""
    texts, labels = read_corpus(CORPORA / "sentiment_en.tsv")
    long_texts = [" ".join(texts[(n * step) % len(texts)] for step in range(1, 20, 2)) for n in range(len(texts))]
    binary, tagger = Classifier(), Tagger(estimate=True)
    return {
        "binary": calls_of(lambda: binary.fit(long_texts, labels)),
        "multiclass": calls_of(lambda: Classifier().fit(long_texts, [n % 3 for n in range(len(texts))])),
        "tagging": calls_of(lambda: tagger.fit(read_corpus(CORPORA / "pos_en.txt"))),
        "predicting": calls_of(lambda: binary.predict(texts)),
    }


if __name__ == "__main__":
    lists = [f'"{kind}": [\n' + ",\n".join(map(json.dumps, calls)) + "\n]" for kind, calls in usual_kernels().items()]
    USUAL_KERNELS.write_text("{\n" + ",\n".join(lists) + "\n}\n", "utf-8")
