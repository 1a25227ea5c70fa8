"""Print a hash of the model or the output of each kind of job. fingerprints.py DATA FOLDER [--encoder] [--only TEXT]

A change that should alter no behaviour must leave every line as it was, on the same machine. FOLDER keeps the models
and outputs, so that a difference can be looked into.
"""

import argparse
import contextlib
import hashlib
import io
import json
import os
import shlex
from pathlib import Path

from maxent_nlp.cli.main import main as run_command

SAMPLES = Path(__file__).resolve().parent.parent / "corpora"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# Each file is some lines of a public corpus.
EXCERPTS = {
    "en.tsv": ("sst2/train.tsv", 0, 1500),
    "en_more.tsv": ("sst2/train.tsv", 1500, 1800),
    "en_few.tsv": ("sst2/train.tsv", 1800, 1840),
    "zh.tsv": ("waimai_10k/train.tsv", 0, 1200),
    "topics.tsv": ("trec/train.tsv", 0, 900),
    "sets.jsonl": ("aspect_categories_en/train.jsonl", 0, 500),
    "sets_more.jsonl": ("aspect_categories_en/train.jsonl", 500, 650),
    "chunks.txt": ("conll2000/train.txt", 0, 4000),
    "entities.conll": ("wnut17/train.conll", 0, 6000),
    "entities_more.conll": ("wnut17/train.conll", 6000, 8000),
    "words.txt": ("pku_words/train.txt", 0, 40),
}
RULES = {
    "lexicons": {"praise": ["good", "great", "well made"]},
    "features": [
        {"name": "negated", "feature": "word[i]=='not' and word[i+1] in praise and y=='neg'", "prior": 1},
        {"name": "praised", "feature": "word[i] in praise and y=='pos'", "prior": 1},
        "word[i]",
        "suffix(word[i], 3), shape[i]",
        "bucket(len(text), [40, 80])",
        "any(word[i+1:i+4] in praise) and word[i]=='but'",
    ],
}
TAG_RULES = {"features": ["word[i]", "suffix(word[i], 2)", "y[i-1]", "y[i-2], y[i-1]"]}

# A job is named after the file that it writes.
JOBS = {
    "en": "train en.tsv",
    "zh": "train zh.tsv -t sentiment",
    "topics": "train topics.tsv -t topic",
    "fast": "train en.tsv -t fast --dev en_more.tsv",
    "few": "train en_few.tsv",
    "rules": "train en.tsv -t rules.yaml",
    "priors": "train -t rules.yaml",
    "table": "train play_tennis.tsv",
    "numbers": "train numbers.csv --cv 3",
    "weighted": "train zh.tsv -t fast --class-weight balanced --cv 2",
    "observed": "train topics.tsv -t fast --pairs observed",
    "l1": "train en_more.tsv -t fast --l1 0.1",
    **{name: f"train en_more.tsv -t rules.yaml --trainer {name} --max-iter 30" for name in ("lbfgs", "newton", "gd")},
    **{name: f"train en_more.tsv -t rules.yaml --trainer {name} --max-iter 30" for name in ("gis", "iis")},
    "sets": "train sets.jsonl -t fast",
    "sets_weighted": "train sets_more.jsonl --class-weight balanced --cv 2",
    "pos": "train pos_en.txt",
    "pos_zh": "train pos_zh.txt --trainer lbfgs --max-iter 10",
    "memm": "train pos_en.txt -t tags.yaml",
    "chunks": "train chunks.txt",
    "entities": "train entities.conll",
    "words": "train words.txt --task segment",
    "disk": "train large.tsv --memory 640M --l2 1",
    "continued": "train en_more.tsv --from en --dev en_few.tsv",
    "new_label": "train en_more.tsv --from topics",
    "continued_priors": "train en_few.tsv --from priors",
    "continued_sets": "train sets_more.jsonl --from sets",
    "continued_tagger": "train entities_more.conll --from entities",
    "pool": "train en_few.tsv --unlabelled pool.txt",
    "pool_held_out": "train en_more.tsv -t fast --unlabelled pool.txt",
    "pool_dev": "train en_few.tsv -t fast --unlabelled pool.txt --dev en_more.tsv",
    "pool_rules": "train -t rules.yaml --unlabelled pool.txt",
    "pool_sets": "train sets_more.jsonl -t fast --unlabelled pool.txt",
    "pool_tagger": "train pos_en.txt --unlabelled pool.txt",
    "small": "compress en --features 2000",
    "small_tagger": "compress entities --features 2000",
    "report.html": "report en en_more.tsv",
    "tagger_report.html": "report entities entities_more.conll",
    "predicted.csv": "predict topics en_few.tsv --top 2",
    "suggested.yaml": "suggest en_more.tsv -t fast",
}
ENCODER_JOBS = {
    "encoder_few": f"train en_few.tsv --encoder {ENCODER}",
    "encoder": f"train topics.tsv -t fast --encoder {ENCODER}",
    "encoder_dev": f"train en_more.tsv -t fast --dev en_few.tsv --encoder {ENCODER}",
    "encoder_sets": f"train sets_more.jsonl -t fast --encoder {ENCODER}",
    "encoder_tagger": f"train pos_en.txt --encoder {ENCODER}",
    "encoder_pool": f"train en_few.tsv --unlabelled pool.txt --encoder {ENCODER}",
    "teacher": f"train en_few.tsv --unlabelled pool.txt --teacher {ENCODER}",
    "teacher_tagger": f"train pos_en.txt --unlabelled pool.txt --teacher {ENCODER}",
}
QUERIES = [
    "predict sentiment pool.txt --json",
    "predict sets pool.txt",
    "predict words zh.tsv",
    "predict entities pool.txt --json",
    "evaluate en en_more.tsv --precision 0.8",
    "evaluate sets sets_more.jsonl",
    "evaluate entities entities_more.conll",
    "explain rules 'It is not good, but very well made' --json",
    "explain zh '送餐太慢了，不太好吃'",
    "explain pos 'The dog barks'",
    "inspect zh",
    "inspect memm --json",
    "try rules.yaml en_more.tsv",
    "constraints table play_tennis.tsv",
    "diff en fast en_few.tsv --json",
    "diff entities continued_tagger entities_more.conll",
    "ablate en_more.tsv -t rules.yaml --folds 2 --json",
    "ablate pos_en.txt -t tags.yaml --folds 2 --json",
    "review en_more.tsv --json",
    "review pos_en.txt --json",
    "review en_few.tsv --unlabelled pool.txt --json",
]


def write_inputs(data):
    """Write the corpora and template files into the working folder."""

    def lines_of(name):
        return (data / name).read_text("utf-8").splitlines(keepends=True)

    files = {name: "".join(lines_of(source)[start:stop]) for name, (source, start, stop) in EXCERPTS.items()}
    files |= {name: (SAMPLES / name).read_text("utf-8") for name in ("play_tennis.tsv", "pos_en.txt", "pos_zh.txt")}
    files["pool.txt"] = "".join(line.split("\t")[1] for line in lines_of("sst2/train.tsv")[2000:2300])
    files["large.tsv"] = "".join(lines_of("sst2/train.tsv"))
    files["numbers.csv"] = "size,age,label\n" + "".join(
        f"{n * 7 % 53},{n * 11 % 31},{'big' if n * 7 % 53 + n % 9 > 30 else 'small'}\n" for n in range(200)
    )
    files |= {"rules.yaml": json.dumps(RULES), "tags.yaml": json.dumps(TAG_RULES)}
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")


def printed_by(command):
    """Run a command and return its standard output."""
    output, notes = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(notes):
        status = run_command(shlex.split(command))
    if status:
        raise SystemExit(f"{command} failed:\n{notes.getvalue()}")
    return output.getvalue().encode()


def fingerprint(content):
    return hashlib.sha256(content).hexdigest()[:12]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", action="store_true", help="also run the jobs that need the extra 'pretrained'")
    parser.add_argument("--only", default="", metavar="TEXT", help="run only the commands that hold this text")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    write_inputs(data)
    for name, command in (JOBS | (ENCODER_JOBS if arguments.encoder else {})).items():
        if arguments.only in command:
            Path(name).unlink(missing_ok=True)
            printed = printed_by(f"{command} -o {name}")
            print(fingerprint(Path(name).read_bytes() + printed), command, flush=True)
    for number, command in enumerate(QUERIES):
        if arguments.only in command:
            printed = printed_by(command)
            Path(f"{command.split()[0]}-{number}.txt").write_bytes(printed)
            print(fingerprint(printed), command, flush=True)


if __name__ == "__main__":
    main()
