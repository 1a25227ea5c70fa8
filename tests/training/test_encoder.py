"""With a real encoder, the smallest that serves. It is downloaded on the first run."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxent_nlp import (
    Classifier,
    MaxentError,
    ModelError,
    Tagger,
    TemplateError,
    Templates,
    TemplateVectorizer,
    load,
    read_corpus,
)
from maxent_nlp.configuring.row_templates import find_text_rows
from maxent_nlp.encoders import encoder, torch_backend
from maxent_nlp.encoders.embeddings import Embedder
from maxent_nlp.encoders.files import locate
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.encoders.row_embeddings import RowEmbedder
from maxent_nlp.encoders.selection import ENGLISH
from maxent_nlp.inspection import ablate
from maxent_nlp.training import corpus_file

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = {
    "animal": "dog cat horse cow sheep goat rabbit mouse tiger zebra wolf deer",
    "food": "bread soup cheese rice pasta cake salad pizza butter noodles sandwich pancake",
    "vehicle": "car bus truck train bicycle tram van taxi motorcycle lorry scooter tractor",
}
KNOWN = [
    (f"{verb} the {word}", label)
    for label, words in TOPICS.items()
    for word in words.split()[:9]
    for verb in ("I saw", "Look at")
]
NEW = [(f"I saw the {word}", label) for label, words in TOPICS.items() for word in words.split()[9:]]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    pytest.importorskip("sentence_transformers", reason="the extra 'pretrained' is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAXENT_NLP_CACHE", str(tmp_path_factory.mktemp("cache") / "own"))
        yield locate(EncoderId(NAME))[0]


@pytest.fixture(scope="module")
def model():
    return Classifier(encoder=NAME).fit(*zip(*KNOWN, strict=True))


def embed(source, examples, tagging=False):
    return Embedder(EncoderId(NAME), Templates.parse(source).file.embeddings, tagging)(examples)[0].astype(float)


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def test_vectors_are_the_library_s_own_whatever_the_batch():
    from sentence_transformers import SentenceTransformer

    peer, texts = SentenceTransformer(NAME), ["A dog barks", "unbelievable tokenisation " * 20, "好"]
    assert cosines(embed("embedding(text)", texts), peer.encode(texts)).min() > 0.999
    pieces = peer.encode(["a dog barks"], output_value="token_embeddings")[0].numpy()
    expected = np.vstack([pieces[2], pieces[3:-1].mean(axis=0)])
    assert cosines(embed("embedding(word[i+1])", [["a", "dog", "barks"]], True)[:2], expected).min() > 0.999
    assert cosines(embed("embedding(word[1])", ["a dog barks"]), pieces[2]) > 0.999


def test_long_texts_are_read_to_their_end():
    filler = "and so it went on " * 300
    dog, bus = embed("embedding(text)", [filler + "dog " * 100, filler + "bus " * 100])
    assert not np.allclose(dog, bus, atol=1e-3)
    rows = embed("embedding(word[i])", [["the", "dog", "saw", "a", "bus", "."] * 200], True)
    assert len(rows) == 1200 and cosines(rows[601], rows[-5]) > cosines(rows[601], rows[-2]) + 0.2


def test_unseen_words_are_classified_and_the_file_is_small(model, tmp_path):
    assert (
        model.score(*zip(*NEW, strict=True))
        == 1
        > Classifier().fit(*zip(*KNOWN, strict=True)).score(*zip(*NEW, strict=True))
    )
    model.save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 500_000
    assert_allclose(
        load(tmp_path / "m").predict_proba("a zebra"), model.predict_proba(["a zebra", "x " * 50])[0], atol=0.02
    )


def test_the_shares_sum_to_the_score(model):
    found = model.explain("Look at the zebra")
    assert "embedding(text)" in [feature.feature for feature in found.features]
    for label, score in found.scores.items():
        assert sum(feature.scores[label] for feature in found.features) == pytest.approx(score, abs=1e-4)


def test_a_second_run_encodes_nothing_and_a_sure_text_is_not_encoded(model, monkeypatch):
    from dataclasses import replace

    monkeypatch.setattr(torch_backend.TorchBackend, "encode", None)
    Classifier(encoder=NAME).cross_validate(*zip(*KNOWN, strict=True), folds=2)
    gated = Classifier().adopt(
        replace(model.model_, encoder_head=replace(model.model_.encoder_head, confidence_threshold=0.4))
    )
    assert gated.predict("I saw the soup again") == "food"


def test_several_labels_and_training_from_disk(tmp_path, monkeypatch):
    (tmp_path / "c.tsv").write_text(
        "".join(f"{label}|{'alive' if label == 'animal' else ''}\t{text}\n" for text, label in KNOWN)
    )
    monkeypatch.setattr(corpus_file, "_IN_MEMORY_SHARE", 0)
    monkeypatch.setattr(corpus_file, "is_surely_small", lambda path: False)
    model = Classifier(encoder=NAME).fit_file(tmp_path / "c.tsv", label_separator="|")
    assert sorted(model.predict("I saw the wolf")) == ["alive", "animal"]
    assert model.predict("I saw the bus") == ["vehicle"]
    label, probability = model.predict_top("I saw the scooter", 1)[0]  # the templates alone give it 0.02
    assert label == "vehicle" and probability > 0.3


def embed_rows(source, rows):
    return RowEmbedder(EncoderId(NAME), Templates.parse(source).file.embeddings)(find_text_rows(rows, None))[0].astype(
        float
    )


def test_the_vectors_of_fields_and_of_an_aspect_are_those_of_their_texts_and_words():
    rows = [{"title": "the red bus", "body": "a dog"}, {"title": "a dog", "body": ""}]
    bus, dog = embed("embedding(text)", ["the red bus", "a dog"])
    assert cosines(embed_rows("embedding(fields)", rows)[0], np.r_[bus, dog]) > 0.999
    assert (cosines(embed_rows("embedding(text)", rows), np.array([3 * bus + 2 * dog, dog])) > 0.999).all()

    tokens = ["a", "bus", "and", "a", "bus"]
    words = embed("embedding(word[i])", [tokens], tagging=True)
    rows = [{"text": " ".join(tokens), "aspect": "bus", "start": start} for start in (2, None)]
    assert (cosines(embed_rows("embedding(aspect)", rows), np.array([words[1], words[1] + words[4]])) > 0.999).all()
    before, after = embed_rows("embedding(surroundings)", rows)[0].reshape(2, -1)
    assert cosines(before, words[0]) > 0.999
    assert cosines(after, words[2] + 0.7 * words[3] + 0.49 * words[4]) > 0.999


def test_only_texts_that_differ_leave_something_unmatched():
    rows = [
        {"first": "I saw the dog", "second": second} for second in ("I saw the dog", "I saw the puppy", "buy a bus", "")
    ]
    sizes = np.linalg.norm(embed_rows("embedding(unmatched)", rows), axis=1)
    assert sizes[0] < 0.2 * sizes[1] and sizes[1] < sizes[2] and np.isfinite(sizes[3])


@pytest.mark.parametrize("key", ["aspect", "body"])
def test_an_encoder_reads_an_aspect_or_a_second_field(key, tmp_path):
    def rows(examples):
        words = [text.split()[-1] for text, _ in examples]
        pairs = zip(words, np.random.default_rng(0).permutation(words), strict=True)
        return [{"text": f"the {a} and the {b}" if key == "aspect" else f"the {b}", key: a} for a, b in pairs]

    Classifier(encoder=NAME).fit(rows(KNOWN), [label for _, label in KNOWN]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.score(rows(NEW), [label for _, label in NEW]) > 0.75
    explanation = model.explain(rows(NEW)[0])
    assert sum(feature.effect for feature in explanation.features) == pytest.approx(explanation.margin, abs=1e-3)
    with pytest.raises(TemplateError, match=r"embedding\(aspect\) needs an aspect"):
        Classifier(["embedding(aspect)"], encoder=NAME).fit(*zip(*KNOWN, strict=True))


@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_a_tagger_gains_and_explains(corpora, kind, tmp_path):
    corpus = read_corpus(corpora / "pos_en.txt")
    train, test, templates = corpus.part(0, 90), corpus.part(90, 130), ["word[i]", "y[i-1]"]
    Tagger(templates, model=kind, encoder=NAME).fit(train).save(tmp_path / "m")
    tagger = load(tmp_path / "m")
    assert tagger.score(test) > Tagger(templates, model=kind).fit(train).score(test) + 0.05
    token = tagger.explain("A zebra sleeps", token=1).tokens[0]
    assert sum(feature.scores["NOUN"] for feature in token.features) == pytest.approx(token.scores["NOUN"], abs=1e-3)


def test_ablate_shows_what_it_adds():
    texts, labels = zip(*KNOWN[::2], *NEW, strict=True)
    (gain,) = ablate(texts, labels, templates="word[i]", encoder=NAME, folds=3, only="encoder").gains
    assert gain.verdict == "helps" and gain.accuracy.mean > 0.3


def test_a_teacher_leaves_a_model_that_needs_no_torch(tmp_path):
    pool = [
        f"{verb} a {word}"
        for words in TOPICS.values()
        for word in words.split()
        for verb in ("We had", "Is that", "Bring")
    ]
    few = [(f"I saw the {word}", label) for label, words in TOPICS.items() for word in words.split()[:3]]
    model = Classifier(teacher=NAME).fit(*zip(*few, strict=True), unlabelled=pool)
    assert model.score(*zip(*NEW, strict=True)) > 0.7
    assert model.update(["a red hammer", "a blue hammer"], ["tool", "tool"]).predict("hammer") == "tool"
    model.save(tmp_path / "m")
    script = "import sys, maxent_nlp; maxent_nlp.load(sys.argv[1]).predict('a zebra'); print('torch' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "m"], capture_output=True).stdout.strip() == b"False"
    )


def test_a_tagger_has_a_teacher_too(corpora):
    corpus, templates = read_corpus(corpora / "pos_en.txt"), ["word[i]", "y[i-1]"]
    few, rest = corpus.part(0, 25), corpus.part(25, 130)
    taught = Tagger(templates, teacher=NAME).fit(few, unlabelled=[" ".join(words) for words in rest.texts])
    assert taught.model_.encoder_head is None and taught.score(rest) > Tagger(templates).fit(few).score(rest) + 0.05


def test_e5_gets_its_prompt_whatever_its_folder_is_called(tmp_path):
    shutil.copytree(locate(EncoderId(ENGLISH)).folder, tmp_path / "plain", ignore=shutil.ignore_patterns("*.md"))
    assert encoder.open_encoder(EncoderId(str(tmp_path / "plain"))).id.prompt == "query: "


def test_an_unsafe_encoder_is_refused(folder, tmp_path):
    shutil.copytree(folder, own := tmp_path / "encoder")
    (own / "model.safetensors").rename(own / "pytorch_model.bin")
    with pytest.raises(ModelError, match="Pickled weights"):
        locate(EncoderId(str(own)))
    (own / "modules.json").write_text(json.dumps([{"type": "mine.Module", "path": ""}]))
    with pytest.raises(ModelError, match="its own code"):
        locate(EncoderId(str(own)))


def test_no_network_and_no_extra_are_named(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.warns(UserWarning, match="Downloading"), pytest.raises(ModelError, match=r"Cannot download .*no route"):
        locate(EncoderId("some/model"))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ModelError, match="pretrained"):
        locate(EncoderId("some/model"))


def test_what_cannot_use_an_encoder_says_so(model):
    for source in (
        "embedding(text) if word[0] == 'a'",
        "embedding(raw[i])",
        "embedding(text, 2)",
        "embedding(text), word[i]",
    ):
        with pytest.raises(TemplateError):
            Templates.parse(source)
    texts, labels = zip(*KNOWN, strict=True)
    for refused in (
        lambda: Classifier("embedding(text)").fit(texts, labels),
        lambda: Classifier("embedding(word[i])", encoder=NAME).fit(texts, labels),
        lambda: TemplateVectorizer("embedding(text)").fit(texts),
        lambda: model.update(texts, labels),
        lambda: model.constraints(texts, labels),
    ):
        with pytest.raises(MaxentError, match=r"encoder|embedding"):
            refused()


def test_the_dense_gradient_equals_finite_differences():
    from maxent_nlp.objective.dense import DenseObjective

    rng = np.random.default_rng(0)
    objective, weights = DenseObjective(rng.normal(size=(9, 4)), rng.random((9, 3)), 0.7), rng.normal(size=12)
    losses = [[objective.loss_gradient(weights + sign * step)[0] for sign in (1, -1)] for step in np.eye(12) / 1e5]
    assert_allclose(objective.loss_gradient(weights)[1], np.subtract(*np.transpose(losses)) / 2e-5, atol=1e-6)
