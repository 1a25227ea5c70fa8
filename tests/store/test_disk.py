import gzip
import io
import json
import re
import sys
from collections import Counter

import numpy as np
import pytest

from maxent_nlp import Classifier, Tagger, load, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.configuring.default_templates import default_templates
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.store import spill
from maxent_nlp.trainers.registry import Trainer
from maxent_nlp.training import budget, checkpoint, from_disk
from maxent_nlp.training.splits import hold_out

pytestmark = pytest.mark.usefixtures("nothing_fits")


def saved(classifier, folder):
    classifier.save(folder / "model")
    return (folder / "model").read_bytes()


@pytest.mark.parametrize(("trainer", "class_weight"), [("sdca", {"topic1": 3.0, "topic2": 0.5}), ("lbfgs", None)])
def test_disk_and_memory_reach_the_same_optimum(pairs, templates, write, work, trainer, class_weight):
    settings = {"l2": 1.0, "trainer": trainer, "class_weight": class_weight, "estimate": True}
    texts, labels = zip(*pairs, strict=True)
    whole = Classifier(templates, **settings).fit(texts, labels)
    disk = Classifier(templates, **settings).fit_file(write(pairs))
    assert disk.model_.spec.n_columns == whole.model_.spec.n_columns
    np.testing.assert_allclose(disk.predict_proba(texts), whole.predict_proba(texts), atol=1e-3)
    assert 200 < disk.training_["held_out_examples"] < 400
    assert not list(work.iterdir())


def test_order_gzip_and_bucket_size_do_not_change_the_model(pairs, templates, write, tmp_path, monkeypatch):
    expected = saved(Classifier(templates, max_iter=3).fit_file(write(pairs)), tmp_path)
    packed = tmp_path / "sorted.tsv.gz"
    packed.write_bytes(gzip.compress(write(sorted(pairs, key=lambda pair: pair[1])).read_bytes()))
    monkeypatch.setattr(spill, "_MAX_BUCKET_BYTES", 700)
    assert saved(Classifier(templates, max_iter=3).fit_file(packed), tmp_path) == expected


def test_duplicates_stay_on_one_side(generated, templates, write):
    random = np.random.default_rng(5)
    noise = [(text, "ab"[random.integers(2)]) for text, _ in generated(600)]
    assert Classifier(templates, max_iter=3).fit_file(write(noise * 4)).training_["held_out_accuracy"] < 0.62


def test_pruning_keeps_the_common_features(pairs, templates, write, monkeypatch):
    monkeypatch.setattr(budget, "_VOCABULARY_BYTES_PER_NODE", 400_000)  # 3,500 nodes
    monkeypatch.setattr(budget, "COLUMN_BYTES", 4_000_000)  # 340 columns
    spec = Classifier(templates, l2=1.0, max_iter=1).fit_file(write(pairs), memory="2G").model_.spec
    counts = Counter(word for text, _ in pairs for word in set(text.split()))
    common = {(word,) for word, count in counts.items() if count >= 30}
    assert len(common) > 30
    assert common <= {spec.values_of(column) for column in range(spec.n_columns)}
    assert 200 < spec.n_columns < 350


def test_frequencies_and_dev_file(pairs, write):
    templates = ["word[i] if freq(word[i]) > 3"]
    texts, labels = zip(*pairs[:1000], strict=True)
    whole = Classifier(templates, l2=1.0).fit(texts, labels)
    for dev in None, write(pairs[1000:], "dev.tsv"):
        disk = Classifier(templates, l2=1.0, estimate=True).fit_file(write(pairs[:1000]), dev=dev)
        np.testing.assert_allclose(disk.predict_proba(texts), whole.predict_proba(texts), atol=1e-3)
    assert disk.training_["held_out_examples"] == 500


def test_no_entry_that_a_text_has_is_reported_as_unseen(pairs, write):
    word = pairs[0][0].split()[0]
    templates = {"lexicons": {"mine": [word, "zzzz"]}, "features": ["word[i]", "word[i] in mine", "char[i] == 'a'"]}
    assert Classifier(templates).fit(*zip(*pairs, strict=True)).training_["unseen_entries"] == {"mine": ["zzzz"]}
    assert word not in Classifier(templates).fit_file(write(pairs)).training_["unseen_entries"].get("mine", [])


def test_the_command_reads_standard_input(pairs, write, tmp_path, work, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(write(pairs).read_bytes()))))
    assert main(["train", "-", "-t", "fast", "--memory", "1G", "-o", str(tmp_path / "m"), "--json"]) == 0
    printed = capsys.readouterr()
    assert "from disk within 1,024 MB" in printed.err
    assert json.loads(printed.out)["examples"] == len(pairs)
    assert load(tmp_path / "m").score(*zip(*pairs, strict=True)) > 0.9
    assert not list(work.iterdir())


@pytest.mark.parametrize("too_small", ["2M", "640M"])
def test_a_refusal_names_the_least_budget_that_works(pairs, templates, write, monkeypatch, too_small):
    monkeypatch.setattr(Trainer, "row_bytes", lambda trainer, n_labels: 200_000 * trainer.keeps_duals)
    path, classifier = write(pairs), Classifier(templates)
    with pytest.raises(TrainingError, match="1,500 examples with 3 labels needs --memory") as refusal:
        classifier.fit_file(path, memory=too_small)
    assert ("--trainer lbfgs would fit" in str(refusal.value)) == (too_small == "640M")
    needed = int(re.search(r"--memory (\d+)M", str(refusal.value))[1])
    assert classifier.fit_file(path, memory=f"{needed}M").training_["trainer"] == "sdca"
    with pytest.raises(TrainingError, match=f"{needed}M"):
        classifier.fit_file(path, memory=f"{needed - 64}M")


def test_lbfgs_needs_no_room_for_duals(pairs, templates, write, monkeypatch):
    monkeypatch.setattr(Trainer, "row_bytes", lambda trainer, n_labels: 10**9 * trainer.keeps_duals)
    classifier = Classifier(templates, l2=1.0, trainer="lbfgs").fit_file(write(pairs), memory="640M")
    assert classifier.training_["trainer"] == "lbfgs" and classifier.score(*zip(*pairs, strict=True)) > 0.8


def test_an_error_leaves_no_files(pairs, templates, write, work):
    with pytest.raises(CorpusError, match="at least two labels"):
        Classifier(templates).fit_file(write([(text, "same") for text, _ in pairs]))
    assert not list(work.iterdir())


def interrupt(monkeypatch, classifier, path, at_checkpoint):
    written, write = [], checkpoint._write

    def write_then_stop(path, fit):
        write(path, fit)
        written.append(path)
        if len(written) == at_checkpoint:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "CHECKPOINT_SECONDS", 0)
        patch.setattr(checkpoint, "_write", write_then_stop)
        classifier.fit_file(path)


@pytest.mark.parametrize("trainer", ["sdca", "lbfgs"])
def test_an_interrupted_fit_carries_on(pairs, templates, write, work, monkeypatch, trainer):
    path, classifier = write(pairs), Classifier(templates, l2=1.0, trainer=trainer)
    expected = classifier.fit_file(path).history_
    interrupt(monkeypatch, classifier, path, 5)
    (folder,) = work.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    for name in "parts.count_part", "disk.featurise_part", "spill._append_to_buckets":
        monkeypatch.setattr(f"maxent_nlp.store.{name}", None)
    history = classifier.fit_file(path).history_
    assert history[:5] == expected[:5]
    assert history[5].value < expected[0].value / 2
    assert history[-1].objective == pytest.approx(expected[-1].objective, rel=1e-6)
    assert not list(work.iterdir())


@pytest.mark.parametrize("change", ["corpus", "settings", "permissions"])
def test_a_folder_that_does_not_match_is_not_used(pairs, templates, write, work, monkeypatch, change):
    path, classifier = write(pairs), Classifier(templates, l2=1.0)
    interrupt(monkeypatch, classifier, path, 1)
    (folder,) = work.iterdir()
    if change == "corpus":
        write(pairs[::-1])
    elif change == "settings":
        classifier.l2 = 2.0
    else:
        folder.chmod(0o777)
    used = []
    monkeypatch.setattr(from_disk, "spill", lambda *given: used.append(given[-1]) or spill.spill(*given))
    classifier.fit_file(path)
    assert used != [folder]
    assert list(work.iterdir()) == [folder]


def test_a_table_with_no_text_gets_the_same_templates_as_in_memory(tmp_path):
    random = np.random.default_rng(0)
    rows = [(random.choice(["red", "blue", "green"]), random.choice(["round", "flat"])) for _ in range(300)]
    lines = [f"{colour},{shape},{'yes' if colour == 'red' else 'no'}\n" for colour, shape in rows]
    (tmp_path / "table.csv").write_text("colour,shape,label\n" + "".join(lines))
    corpus = read_corpus(tmp_path / "table.csv")
    disk, whole = Classifier(l2=1.0).fit_file(tmp_path / "table.csv"), Classifier(l2=1.0).fit(corpus)
    assert disk.model_.spec.n_columns == whole.model_.spec.n_columns
    assert disk.score(corpus) == 1


def test_a_table_s_buckets_come_from_the_training_side(tmp_path):
    sizes = np.random.default_rng(0).lognormal(size=300).tolist()
    (tmp_path / "table.csv").write_text("size,label\n" + "".join(f"{x},{'ab'[x > 1]}\n" for x in sizes))
    model = Classifier().fit_file(tmp_path / "table.csv").model_
    training = hold_out(Dataset.of(read_corpus(tmp_path / "table.csv")), 0.2).training.examples
    assert model.spec.config.file.templates[0].source == default_templates(training).templates[0].source


@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_a_tagger_from_disk_reaches_the_optimum_found_in_memory(corpora, work, kind):
    corpus, settings = read_corpus(corpora / "pos_en.txt"), {"l2": 1.0, "model": kind, "tol": 1e-5, "estimate": True}
    templates = ["word[i]", "word[i-1]", "y[i-1]"]
    whole, disk = (
        Tagger(templates, **settings).fit(corpus),
        Tagger(templates, **settings).fit_file(corpora / "pos_en.txt"),
    )
    np.testing.assert_allclose(*(np.vstack(tagger.predict_proba(corpus)) for tagger in (disk, whole)), atol=5e-3)
    assert disk.model_.words == whole.model_.words and not list(work.iterdir())
    assert disk.training_["held_out_examples"] == whole.training_["held_out_examples"]


def test_the_default_tagger_trains_from_disk(corpora):
    assert Tagger().fit_file(corpora / "pos_zh.txt").score(read_corpus(corpora / "pos_zh.txt")) > 0.98


def test_several_labels_from_disk_equal_those_in_memory(pairs, templates, write):
    path = write([(text, label + "|odd" * (len(text) % 2)) for text, label in pairs])
    corpus = read_corpus(path, label_separator="|")
    disk = Classifier(templates, l2=1.0).fit_file(path, label_separator="|")
    np.testing.assert_allclose(
        disk.predict_proba(corpus), Classifier(templates, l2=1.0).fit(corpus).predict_proba(corpus), atol=1e-3
    )
