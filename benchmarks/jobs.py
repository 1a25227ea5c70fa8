"""Each kind of job at two sizes, by command and in Python: jobs.py DATA [JOB ...]

The larger input is ten times the smaller. Chinese texts are real, and the others generated.
"""

import csv
import sys
import tempfile
import warnings
from pathlib import Path

import generated_text
from classification import timed
from peers import read
from processes import once

from maxent_nlp import Classifier, Tagger, inspection, load, read_corpus


def texts_file(path, n, seed=1):
    path.write_text("".join(f"{text}\n" for text, _ in generated_text.examples(n, seed=seed)), "utf-8")
    return path


def first_parts(path, source, n, separator="\n"):
    path.write_text(separator.join(source.read_text("utf-8").split(separator)[:n]) + separator, "utf-8")
    return path


def table_file(path, n):
    rows = [("id", "text"), *((k, text) for k, (text, _) in enumerate(generated_text.examples(n, seed=1)))]
    if path.suffix == ".csv":
        with open(path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return path
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for k, row in enumerate(rows):
            sheet.write_row(k, 0, row)
    return path


class Jobs:
    """Each method makes an input of size n, and returns a command's arguments and the same job in Python."""

    def __init__(self, data, folder):
        self.data, self.folder, self.output = Path(data), folder, ["-o", folder / "out.maxent"]
        self.model, self.segmenter = folder / "model.maxent", folder / "segmenter.maxent"
        Classifier().fit(read_corpus(self.corpus(20_000))).save(self.model)
        Tagger().fit(read_corpus(self.data / "pku_words" / "train.txt", task="segment")).save(self.segmenter)

    def corpus(self, n, seed=0):
        return generated_text.write(self.folder / "corpus.tsv", n, seed=seed)

    def predicting(self, model, path, suffix):
        output = self.folder / f"out{suffix}"
        return ["predict", model, path, "-o", output, "--force"], lambda: load(model).predict_file(
            path, output, force=True
        )

    def csv(self, n):
        return self.predicting(self.model, table_file(self.folder / "in.csv", n), ".csv")

    def workbook(self, n):
        return self.predicting(self.model, table_file(self.folder / "in.xlsx", n), ".xlsx")

    def segmenting(self, n):
        texts, path = read(self.data / "online_shopping_10_cats" / "train.tsv")[0][:n], self.folder / "zh.txt"
        path.write_text("\n".join(texts), "utf-8")
        return self.predicting(self.segmenter, path, ".csv")

    def spans(self, n):
        path = first_parts(self.folder / "spans.json", self.data / "cluener" / "train.json", n)
        return ["train", path, *self.output], lambda: Tagger().fit(read_corpus(path))

    def update(self, n):
        path = self.corpus(n, seed=2)
        return ["train", path, "--from", self.model, *self.output], lambda: load(self.model).update(read_corpus(path))

    def pool(self, n):
        few, pool = self.corpus(200), texts_file(self.folder / "pool.txt", n)
        return ["train", few, "--unlabelled", pool, *self.output], lambda: Classifier().fit(
            read_corpus(few), unlabelled=pool
        )

    def review(self, n):
        path = self.corpus(n)
        return ["review", path], lambda: inspection.review(read_corpus(path))

    def tagger_cv(self, n):
        path = first_parts(self.folder / "tags.conllu", self.data / "ud_en_ewt" / "train.conllu", n, "\n\n")
        return ["train", path, "--cv", 5, *self.output], lambda: Tagger().cross_validate(read_corpus(path))

    def disk(self, n):
        path = self.corpus(n)
        return ["train", path, "--memory", "1G", *self.output], None  # a budget would count this process's memory


SIZES = {  # a job, its name on the page, and the smaller size
    "csv": ("`predict -o`, CSV rows", 100_000),
    "workbook": ("`predict -o`, workbook rows", 10_000),
    "segmenting": ("`predict -o`, texts to segment", 4_000),
    "spans": ("`train`, sentences with span offsets", 900),
    "update": ("`train --from`, new texts", 10_000),
    "pool": ("`train --unlabelled`, texts in the pool", 10_000),
    "review": ("`review`, labelled texts", 10_000),
    "tagger_cv": ("`train --cv 5`, tagged sentences", 1_000),
    "disk": ("`train --memory 1G`, texts", 50_000),
}


def run(data, names=SIZES):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(data, Path(folder))
        warnings.simplefilter("ignore")  # that a few entities overlap
        for name in names:
            title, size = SIZES[name]
            for n in size, 10 * size:
                arguments, in_python = getattr(jobs, name)(n)
                python = in_python and timed(in_python)[0]  # first, which also fills numba's cache
                rows.append(
                    {"job": title, "size": n, "python": python} | once(["-m", "maxent_nlp", *arguments])._asdict()
                )
                print(rows[-1], flush=True)
    return rows


if __name__ == "__main__":
    run(sys.argv[1], sys.argv[2:] or SIZES)
