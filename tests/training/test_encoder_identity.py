"""A model gets the encoder that it was trained with, whole, from wherever that is. The encoders here are tiny."""

import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from maxent_nlp import Classifier, ModelError, Tagger, Templates, load
from maxent_nlp.cli.main import main
from maxent_nlp.encoders import encoder, pretrained
from maxent_nlp.encoders.embeddings import Embedder
from maxent_nlp.encoders.files import locate
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.runtime import container

library = pytest.importorskip("sentence_transformers", reason="the extra 'pretrained' is not installed")
torch, transformers, hub = map(pytest.importorskip, ["torch", "transformers", "huggingface_hub"])
safetensors = pytest.importorskip("safetensors.torch")

WORDS = ["dog", "cat", "cow", "bus", "car", "van"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", ":", "a", "the", *WORDS]
TEXTS = [f"{article} {word}" for word in WORDS for article in ("a", "the")]
LABELS = ["animal"] * 6 + ["vehicle"] * 6
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
REVISION = "a" * 40


def write_encoder(folder, config=None, dtype=torch.float32):
    """Write a sentence-transformers model with random weights, whose first token's vector goes through a Dense."""
    torch.manual_seed(0)
    config = config or transformers.BertConfig(vocab_size=len(PIECES), initializer_range=0.3, **SIZES)
    transformers.AutoModel.from_config(config).to(dtype).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 64}')
    modules = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense"}
    listed = [
        {"name": kind, "path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in modules.items()
    ]
    (folder / "modules.json").write_text(json.dumps(listed))
    for path, settings in {
        "1_Pooling": {"word_embedding_dimension": 16, "pooling_mode": "cls"},
        "2_Dense": {"in_features": 16, "out_features": 8, "bias": False},
    }.items():
        (folder / path).mkdir()
        (folder / path / "config.json").write_text(json.dumps(settings))
    safetensors.save_file({"linear.weight": torch.randn(8, 16).to(dtype) / 4}, folder / "2_Dense/model.safetensors")
    return folder


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def edit_weights(folder, change):
    weights = {name: values.clone() for name, values in safetensors.load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    safetensors.save_file(change(weights), folder / "model.safetensors", {"format": "pt"})


def vectors(name, **identity):
    embeddings = Templates.parse("embedding(text)").file.embeddings
    return Embedder(EncoderId(str(name), **identity), embeddings, is_tagging=False)(TEXTS)[0]


def train(name, path):
    """Save a model, forget its encoder as a new process would, and return its probabilities."""
    model = Classifier(["word[i]"], encoder=str(name)).fit(TEXTS, LABELS)
    model.save(path)
    probabilities = model.predict_proba(TEXTS)
    encoder._open.clear()
    return probabilities


def as_version_0_3_0_saved_it(path):
    data = container.read(path)
    data["vectors"]["encoder"] = data["vectors"]["encoder"][:3]
    path.write_bytes(container.pack(data))


@pytest.fixture(autouse=True)
def fresh_process(tmp_path, monkeypatch):
    monkeypatch.setenv("MAXENT_NLP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoder, "_open", {})
    monkeypatch.setattr(encoder, "fastest_precision", lambda: "float32")


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "private" / "tiny")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "vocab.txt").unlink(), "lacks its tokenizer"),
        (lambda folder: (folder / "vocab.txt").write_text("\n".join(PIECES[:5])), "5 word pieces"),
        (lambda folder: (folder / "modules.json").unlink(), "lacks modules.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "Cannot read"),
        (lambda folder: shutil.rmtree(folder / "1_Pooling"), "lacks 1_Pooling"),
        (lambda folder: (folder / "2_Dense/model.safetensors").unlink(), "lacks 2_Dense"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "Cannot load"),
        (lambda folder: edit_json(folder / "config.json", num_hidden_layers=3), "lack 16 of the weights"),
        (lambda folder: edit_json(folder / "config.json", intermediate_size=8), "Cannot load"),
        (lambda folder: edit_weights(folder, lambda old: {f"x.{n}": old[n] for n in old}), "of the weights"),
        (lambda folder: edit_weights(folder, lambda old: {n: old[n] * np.nan for n in old}), "not numbers"),
    ],
)
def test_an_encoder_that_is_not_whole_is_refused(folder, damage, cause):
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        vectors(folder)


def test_the_unused_pooler_may_be_missing(folder):
    expected = vectors(folder)
    edit_weights(folder, lambda old: {name: old[name] for name in old if "pooler" not in name})
    assert_array_equal(vectors(folder), expected)


@pytest.mark.parametrize("has_tokenizer", [False, True])
def test_a_hub_cache_that_another_program_filled_in_part_is_completed(folder, tmp_path, monkeypatch, has_tokenizer):
    snapshot = tmp_path / "hub/models--some--model/snapshots" / REVISION
    snapshot.mkdir(parents=True)
    for name in ["config.json", "model.safetensors"] + ["vocab.txt", "tokenizer_config.json"] * has_tokenizer:
        shutil.copy(folder / name, snapshot)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.warns(UserWarning, match="Downloading"), pytest.raises(ModelError, match="Cannot download the whole"):
        locate(EncoderId("some/model", REVISION))

    def download(name, local_files_only=False, **options):
        return snapshot if local_files_only else shutil.copytree(folder, snapshot, dirs_exist_ok=True)

    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.warns(UserWarning, match="Downloading"):
        assert locate(EncoderId("some/model")).fingerprint == locate(EncoderId(str(folder))).fingerprint


@pytest.mark.parametrize("how", ["moved", "with more files", "saved again"])
def test_a_copy_under_any_name_gives_the_same_answers(folder, tmp_path, how):
    expected, copy = train(folder, tmp_path / "m"), tmp_path / "e5-small"
    if how == "saved again":
        library.SentenceTransformer(str(folder)).save(str(copy))
    else:
        shutil.copytree(folder, copy)
    if how == "with more files":
        (copy / "config_sentence_transformers.json").write_text('{"prompts": {"query": "the "}}')
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(ModelError, match=r"does not exist.*--encoder"):
        load(tmp_path / "m").predict(TEXTS)
    model = load(tmp_path / "m", encoder=copy)
    assert_array_equal(model.predict_proba(TEXTS), expected)
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict_proba(TEXTS), expected)
    assert load(tmp_path / "m").fit(TEXTS, LABELS).training_["encoder"] == "e5-small"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: edit_weights(folder, lambda old: {n: old[n] * 1.00001 for n in old}), "other weights"),
        (lambda folder: (folder / "vocab.txt").write_text("\n".join([*PIECES[:-1], "ox"])), "another tokenizer"),
        (lambda folder: edit_json(folder / "sentence_bert_config.json", max_seq_length=32), "length limit"),
        (lambda folder: edit_json(folder / "1_Pooling/config.json", pooling_mode="mean"), "another pooling"),
        (lambda folder: edit_json(folder / "config.json", hidden_act="relu"), "other settings"),
    ],
)
def test_another_encoder_is_refused(folder, tmp_path, change, cause):
    train(folder, tmp_path / "m")
    change(folder)
    with pytest.raises(ModelError, match=cause):
        load(tmp_path / "m", encoder=folder)
    with pytest.raises(ModelError, match=f"{cause}.*has changed"):
        load(tmp_path / "m").predict(TEXTS)


def test_a_model_with_no_encoder_refuses_one(folder, tmp_path):
    Classifier(["word[i]"]).fit(TEXTS, LABELS).save(tmp_path / "m")
    for path in tmp_path / "m", "sentiment":
        with pytest.raises(ModelError, match=r"--encoder.*without an encoder"):
            load(path, encoder=folder)


def test_a_tagger_inside_a_model_is_given_the_encoder_too(folder, tmp_path):
    tags = [["DET", label] for label in LABELS]
    Tagger(["word[i]"], encoder=str(folder)).fit([text.split() for text in TEXTS], tags).save(tmp_path / "pos")
    model = Classifier({"pos": str(tmp_path / "pos"), "features": ["pos[i]"]}).fit(TEXTS, LABELS)
    model.save(tmp_path / "m")
    expected = model.predict_proba(TEXTS)
    encoder._open.clear()
    assert_array_equal(load(tmp_path / "m", folder.rename(tmp_path / "moved")).predict_proba(TEXTS), expected)


@pytest.mark.parametrize(
    "command",
    [
        "predict m c.tsv",
        "explain m dog",
        "inspect m",
        "diff plain m c.tsv",
        "evaluate m c.tsv",
        "report m c.tsv --json",
    ],
)
def test_each_command_takes_a_moved_encoder(folder, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.tsv").write_text("".join(map("{}\t{}\n".format, ["label", *LABELS], ["text", *TEXTS])))
    Classifier(["word[i]"]).fit(TEXTS, LABELS).save("plain")
    train(folder, "m")
    assert main(command.split()) == 0
    expected = capsys.readouterr().out
    encoder._open.clear()
    folder.rename("moved")
    assert main([*command.split(), "--encoder", "moved"]) == 0
    assert capsys.readouterr().out == expected
    assert main([*command.replace(" m", " plain").split(), "--encoder", "moved"]) == 2
    assert "--encoder" in capsys.readouterr().err


def test_compress_records_a_moved_encoder(folder, tmp_path):
    expected = train(folder, tmp_path / "m")
    moved = folder.rename(tmp_path / "moved")
    assert main(["compress", str(tmp_path / "m"), "-o", str(tmp_path / "small"), "--encoder", str(moved)]) == 0
    assert_allclose(load(tmp_path / "small").predict_proba(TEXTS), expected, atol=0.05)


def test_the_file_has_the_folder_once_and_not_the_user_s_home(folder, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    expected = train(folder, tmp_path / "m")
    content = (tmp_path / "m").read_bytes()
    assert content.count(b"private") == 1 and tmp_path.name.encode() not in content
    assert_array_equal(load(tmp_path / "m").predict_proba(TEXTS), expected)
    encoder._open.clear()
    folder.rename(tmp_path / folder.name)  # beside the model, it needs no option
    assert_array_equal(load(tmp_path / "m").predict_proba(TEXTS), expected)


def test_the_prompt_follows_the_files_and_is_in_the_cache_s_key(folder, tmp_path):
    peer = library.SentenceTransformer(str(folder))
    assert_allclose(vectors(shutil.copytree(folder, tmp_path / "e5-base")), peer.encode(TEXTS), atol=2e-3)
    (folder / "README.md").write_text("---\nmodel-index:\n- name: e5-base-v2\n")
    assert_allclose(vectors(folder), peer.encode(TEXTS, prompt="query: "), atol=2e-3)


def test_a_model_of_0_3_0_keeps_the_prompt_that_its_folder_s_name_gave_it(folder, tmp_path):
    (folder / "README.md").write_text("model-index:\n- name: e5-base-v2\n")
    named = folder.rename(tmp_path / "e5-base")
    expected = train(named, tmp_path / "m")
    as_version_0_3_0_saved_it(tmp_path / "m")
    (named / "README.md").unlink()
    assert_array_equal(load(tmp_path / "m").predict_proba(TEXTS), expected)
    load(tmp_path / "m", encoder=named.rename(folder)).save(tmp_path / "m")
    encoder._open.clear()
    assert_array_equal(load(tmp_path / "m").predict_proba(TEXTS), expected)


def test_a_model_of_0_3_0_that_had_part_of_an_encoder_is_given_that_part(folder, tmp_path):
    part = shutil.copytree(folder, tmp_path / "part", ignore=shutil.ignore_patterns("[12]_*", "modules*", "sentence*"))
    expected = train(part, tmp_path / "m")
    as_version_0_3_0_saved_it(tmp_path / "m")
    shutil.rmtree(tmp_path / "cache")
    assert_array_equal(load(tmp_path / "m", encoder=folder).predict_proba(TEXTS), expected)
    edit_json(folder / "config.json", hidden_act="relu")
    with pytest.raises(ModelError, match="other files"):
        load(tmp_path / "m", encoder=folder)


def test_precision_follows_the_model_where_it_can_and_is_in_the_cache_s_key(folder, tmp_path, monkeypatch):
    exact, exact_vectors = train(folder, tmp_path / "exact"), vectors(folder)
    monkeypatch.setattr(encoder, "fastest_precision", lambda: "bfloat16")
    rounded = train(folder, tmp_path / "rounded")
    assert 0 < np.abs(vectors(folder) - exact_vectors).max() < 0.1
    assert_array_equal(load(tmp_path / "exact").predict_proba(TEXTS), exact)
    assert_array_equal(load(tmp_path / "rounded").predict_proba(TEXTS), rounded)
    encoder._open.clear()
    monkeypatch.setattr(encoder, "fastest_precision", lambda: "float32")
    assert_array_equal(vectors(folder, precision="bfloat16"), exact_vectors)
    assert_allclose(load(tmp_path / "rounded").predict_proba(TEXTS), rounded, atol=0.02)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("stored", [torch.float16, torch.bfloat16])
def test_files_in_half_precision_work_with_a_dense_module(folder, tmp_path, monkeypatch, stored, precision):
    expected = library.SentenceTransformer(str(folder)).encode(TEXTS)
    monkeypatch.setattr(encoder, "fastest_precision", lambda: precision)
    assert_allclose(vectors(write_encoder(tmp_path / "half", dtype=stored)), expected, atol=0.1)


def test_bfloat16_leaves_rotary_frequencies_exact(folder, tmp_path):
    config = transformers.ModernBertConfig(vocab_size=len(PIECES), pad_token_id=0, **SIZES)
    rotary = write_encoder(tmp_path / "rotary", config)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(rotary)
    loaded = pretrained.Pretrained(locate(EncoderId(str(rotary))))
    exact, fast = loaded.network("float32"), loaded.network("bfloat16")
    frequencies = {name: values for name, values in exact.named_buffers() if "inv_freq" in name}
    assert frequencies and fast.dtype == torch.bfloat16
    assert all(torch.equal(fast.get_buffer(name), values) for name, values in frequencies.items())
