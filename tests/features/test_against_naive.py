import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from features import naive

from maxent_nlp import Templates
from maxent_nlp.engine import machine
from maxent_nlp.engine.machine import Machine
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates.binding import bind
from maxent_nlp.text.strings import TextEdge

pytestmark = pytest.mark.usefixtures("both_routes")


def random_case(seed, tagging):
    rng = random.Random(seed)
    features = [naive.Maker(rng, tagging).feature() for _ in range(20)]
    features += naive.Maker(rng, tagging).same_shaped_rules()
    features = list({feature.entry["feature"]: feature for feature in features}.values())
    entries = [feature.entry | {"name": f"f{n}"} for n, feature in enumerate(features)]
    file = Templates.of({"bias": False, "lexicons": naive.LEXICONS, "features": entries}).file
    file = bind(file, naive.LABELS, task="tag" if tagging else "classify", fields=["x", "kind"], token_columns=["pos"])
    return features, ExtractorConfig(file, naive.LABELS, tagging, ("pos",)), [naive.random_row(rng) for _ in range(14)]


def by_template(spec, matrix):
    """Return {(template's name, label): [{combination: value} for each row]}."""
    features = defaultdict(lambda: [{} for _ in range(matrix.n_rows)])
    for row, column, value in zip(matrix.entry_rows(), matrix.columns, matrix.values.tolist(), strict=True):
        block = spec.block_of(column)
        combination = tuple((v.name,) if isinstance(v, TextEdge) else v for v in spec.values_of(column))
        for n, label in enumerate(naive.LABELS):
            if value and (block.mask is None or np.broadcast_to(block.mask[0, 0], len(naive.LABELS))[n]):
                assert combination not in features[block.template.name, label][row]
                features[block.template.name, label][row][combination] = value
    return features


def rounded(rows):
    return [{key: round(value, 4) for key, value in row.items()} for row in rows]


def as_bytes(spec, matrices):
    matrix, vocabulary = Matrix.stack(matrices), spec.vocabulary
    arrays = [matrix.starts, matrix.columns, matrix.values, *vocabulary.keys, *vocabulary.is_column]
    return vocabulary.strings, [array.tobytes() for array in arrays]


@pytest.mark.parametrize("tagging", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_the_engine_agrees_with_a_naive_evaluator(seed, tagging):
    features, config, rows = random_case(seed, tagging)
    training, unseen = rows[:10], rows[10:]
    frequencies = Counter(word for row in training for word in row["text"].lower().split())
    spec, matrices = fit_transform(Extractor(config), [training[:4], training[4:]])
    fitted = by_template(spec, Matrix.stack(matrices))
    replayed = by_template(spec, spec.transform(spec.tokenize(training + unseen)))
    assert len(config.file.templates) >= len(features) - 2  # two spellings of one expression load as one template
    for n in (int(template.name[1:]) for template in config.file.templates):
        feature = features[n]
        for y in naive.LABELS if "y" in feature.entry["feature"].replace("(", " ").replace("=", " ").split() else ["1"]:
            seen, new = (list(naive.evaluate(feature, part, frequencies, tagging, y)) for part in (training, unseen))
            support = Counter(key for row in seen for key in row)
            min_count = feature.entry.get("min_count", 0)
            expected = rounded({key: v for key, v in row.items() if support[key] >= min_count} for row in seen + new)
            assert rounded(replayed[f"f{n}", y]) == expected, (feature.entry, y, [row["text"] for row in rows])
            assert rounded(fitted[f"f{n}", y]) == expected[: len(seen)], (feature.entry, y)


@pytest.mark.parametrize("seed", range(8))
def test_batching_changes_nothing(seed):
    _, config, rows = random_case(seed, tagging=seed % 2 == 1)
    whole = as_bytes(*fit_transform(Extractor(config), [rows]))
    for batches in [rows[:1], [], rows[1:9], rows[9:]], [[row] for row in rows]:
        assert as_bytes(*fit_transform(Extractor(config), batches)) == whole


@pytest.mark.parametrize("seed", range(8))
def test_a_space_that_has_to_grow_at_every_step_changes_nothing(seed, monkeypatch):
    _, config, rows = random_case(seed, tagging=seed % 2 == 1)

    def run():
        spec, matrices = fit_transform(Extractor(config), [rows])
        return as_bytes(spec, [*matrices, spec.transform(spec.tokenize(rows))])

    roomy, new_space = run(), Machine.new_space
    monkeypatch.setattr(Machine, "new_space", lambda self, n_free: new_space(self, 1))
    monkeypatch.setattr(machine, "_GROWTH", 1.02)
    assert run() == roomy


@pytest.mark.parametrize("seed", range(8))
def test_merged_builders_give_the_vocabulary_of_one_pass(seed):
    _, config, rows = random_case(seed, tagging=seed % 2 == 1)
    extractor = Extractor(config).with_frequencies([rows])
    merged = VocabularyBuilder(len(extractor.families))
    for part in rows[:5], [], rows[5:6], rows[6:]:
        builder = VocabularyBuilder(len(extractor.families))
        builder.count(extractor, [part])
        merged.merge(builder)
    vocabulary, _ = merged.freeze([block.template.min_count for block in extractor.family_blocks])
    np.testing.assert_equal(tuple(vocabulary), tuple(fit_transform(Extractor(config), [rows])[0].vocabulary))


@pytest.mark.parametrize("seed", range(4))
def test_interpreted_and_compiled_kernels_give_the_same_bytes(seed, monkeypatch):
    _, config, rows = random_case(seed, tagging=False)
    rows.append({"text": "質量不好，但是 不太高兴 ok", "x": "", "kind": ""})
    rows[-1]["pos"] = ["N"] * len(Extractor(config).tokenize(rows[-1:]).raw(0))
    results = []
    for route in "interpreted", "compiled":
        monkeypatch.setattr(kernels.Kernel, "__call__", lambda self, *given, route=route: getattr(self, route)(*given))
        spec, matrices = fit_transform(Extractor(config), [rows])
        results.append(as_bytes(spec, [*matrices, spec.transform(spec.tokenize(rows))]))
    assert results[0] == results[1]
