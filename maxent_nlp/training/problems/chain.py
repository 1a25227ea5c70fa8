"""The problem of a tagger: a linear-chain CRF, or a maximum-entropy Markov model."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from maxent_nlp.evaluation.tags import evaluate_spans
from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.chain_layouts import cell_keys, cells_in, tagger_layout
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.model.transitions import allowed_transitions, count_transitions
from maxent_nlp.objective.chain.decoding import Lattice
from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.shard_groups import column_counts
from maxent_nlp.text.span_tags import marks_entities, parse_tag
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import TRAINERS, default_pairs
from maxent_nlp.training.budget import require_room, row_bytes
from maxent_nlp.training.problems.pair_selection import weight_room
from maxent_nlp.training.problems.protocol import Job, Predict, Problem, ValidationScores
from maxent_nlp.training.problems.statistics import count_pairs, count_totals

_USUAL_L2 = 0.5
_MAX_WEIGHTS_FOR_ALL_PAIRS = 30_000_000
_OUTSIDE_BIASES = 0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0
# A bias is about as good as the best if it loses under this much of F1 · (1 - F1)². The lower F1 is, the more of it
# rests on entities that were learned by heart.
_F1_SLACK = 0.15
# On fewer held-out entities than this, many biases tie. The choice is then drawn towards one that suits small corpora.
_MIN_TUNING_ENTITIES = 30
_USUAL_OUTSIDE_BIAS = 1.0
_MIN_PROBABILITY = 1e-12


class ChainProblem(Problem):
    """A sequence model on sparse features. Its penalty is not tuned, and its scores are not calibrated."""

    tunes_l2 = calibrates = False

    def __init__(self, spec: FeatureSpec, shards: Shards, job: Job, is_markov: bool) -> None:
        file, options = spec.config.file, job.options
        self._spec, self._shards, self._job, self._is_markov = spec, shards, job, is_markov
        self.n_labels = len(job.classes)
        totals = count_totals(job.store, shards, self.n_labels, file.settings.bias)
        self.trainer = options.choose_trainer(file, negative_values=totals.has_negative_values, sequences=not is_markov)
        self.default_l2 = self._choose_l2()
        weight_bytes = TRAINERS[self.trainer].weight_bytes
        self._room = weight_room(spec.n_columns, totals, row_bytes(self.trainer, options, self.n_labels), job.store)
        is_large = spec.n_columns * self.n_labels > min(_MAX_WEIGHTS_FOR_ALL_PAIRS, self._room // weight_bytes)
        self.pairs = options.pairs or ("observed" if is_large else default_pairs(self.trainer, self.default_l2))

        support = column_counts(job.store.map, shards, spec.n_columns).astype(float)
        self._prior = job.start.chain_prior(spec, support, job.classes)
        self._allowed_transitions = self._find_allowed_transitions()
        self._layout = self._lay_out_weights()
        if (old := self._prior.old) is not None:
            mean = self.with_outside_bias(self._layout.place_weights(old.cells, old.weights), -old.outside_bias)
            self._layout = _with_mean(self._layout, mean)
        require_room(self._layout.flat.n_weights, weight_bytes, has_all_pairs=self.pairs == "all")

    @property
    def can_run_concurrently(self) -> bool:
        trainer = TRAINERS[self.trainer]
        has_room = 2 * self._layout.flat.n_weights * trainer.weight_bytes < self._room
        return has_room and trainer.is_single_threaded and self._job.store.is_in_memory

    def solve(self, l2: float, initial: Fit | None = None, is_rough: bool = False) -> Fit:
        options, store, layout = self._job.options, self._job.store, self._layout
        tol = options.tol
        if tol is None and options.fixed_l2(self._spec.config.file) is None:
            tol = TRAINERS[self.trainer].tagging_tolerance
        objective: Objective
        if self._is_markov:  # given the earlier tags, each token is an independent example
            token_shards = store.derive(layout.shard_over_slots, self._shards)
            objective = FlatObjective(token_shards, layout.flat, l2, options.l1, store.map)
        else:
            objective = ChainObjective(self._shards, layout, l2, options.l1, self._prior.variances)
        return self._job.run_trainer(objective, self.trainer, max_iter=options.max_iter, tol=tol)

    def predictor(self, validation: Shards, with_scores: bool = False, added: Floats | None = None) -> Predict:
        starts = offsets(np.array([len(shard.targets) for shard in validation]))

        def predict(weights: Floats) -> ValidationScores:
            chain = self.model(weights).chain

            def decode(number: int) -> ValidationScores:
                shard = validation[number]
                assert shard.sentence_starts is not None
                encoder_scores = [] if added is None else [added[starts[number] : starts[number + 1]]]
                lattice = Lattice(chain, shard.matrix, shard.sentence_starts, None, encoder_scores)
                scores = np.log(np.maximum(lattice.marginals(), _MIN_PROBABILITY)) if with_scores else None
                return ValidationScores(lattice.best(), scores, shard.targets, shard.weights)

            return ValidationScores.join(list(thread_map(decode, range(len(validation)))))

        return predict

    def tune_outside_bias(self, weights: Floats, predict: Predict) -> float:
        """Return the greatest bias whose span F1 is about the best, since new text has more unknown entities."""
        if not marks_entities(self._job.classes) or not self._spec.config.file.settings.bias:
            return 0.0
        tags = np.array(self._job.classes, object)
        f1_by_bias: dict[float, float] = {}
        for bias in _OUTSIDE_BIASES:
            result = predict(self.with_outside_bias(weights, bias))
            overall, *_ = evaluate_spans([tags[result.targets].tolist()], [tags[result.predicted].tolist()])
            f1_by_bias[bias] = overall.f1
            best_f1 = max(f1_by_bias.values())
            good_f1 = best_f1 * (1 - _F1_SLACK * (1 - best_f1) ** 2)
            if overall.f1 < good_f1:
                break
        tuned = max(bias for bias, f1 in f1_by_bias.items() if f1 >= good_f1) if best_f1 else 0.0
        trust = min(1.0, overall.support / _MIN_TUNING_ENTITIES)
        return trust * tuned + (1 - trust) * _USUAL_OUTSIDE_BIAS

    def with_outside_bias(self, weights: Floats, outside_bias: float) -> Floats:
        if not outside_bias:
            return weights
        bias_column = next(columns.start for block, columns in self._spec.block_columns() if block.template is BIAS)
        _, labels, indices = self._layout.flat.cells(np.array([bias_column]))
        is_outside = [parse_tag(self._job.classes[label]) == ("O", "") for label in labels]
        changed = weights.copy()
        changed[indices[is_outside]] -= outside_bias
        return changed

    def model(self, weights: Floats) -> TaggingModel:
        return TaggingModel(
            spec=self._spec,
            layout=_with_mean(self._layout, None),
            weights=weights,
            classes=self._job.classes,
            is_markov=self._is_markov,
            allowed=self._allowed_transitions,
            words={},  # the task fills these in
            support=self._prior.support,
        )

    def _choose_l2(self) -> float:
        if not TRAINERS[self.trainer].has_penalty:
            return 0.0
        fixed_l2 = self._job.options.fixed_l2(self._spec.config.file)
        return _USUAL_L2 if fixed_l2 is None else fixed_l2

    def _find_allowed_transitions(self) -> Bools:
        if self._prior.allowed_transitions is not None:
            return self._prior.allowed_transitions
        by_shard = self._job.store.map(partial(count_transitions, self.n_labels), self._shards)
        return allowed_transitions(self._spec.config.labels, reduce(np.add, by_shard))

    def _lay_out_weights(self) -> ChainLayout:
        observed_pairs = self._observed_pairs() if self.pairs == "observed" else None
        return tagger_layout(self._spec, self._prior.variances, self._seen_cells, observed_pairs)

    def _seen_cells(self, block: FeatureBlock, columns: slice) -> Ints:
        """Return the keys of the block's cells that the shards show, or that an older tagger has weights for."""

        def keys_in(shard: Shard) -> Ints:
            return cell_keys(block.history, cells_in(shard, columns, self.n_labels), self.n_labels)

        keys = list(self._job.store.map(keys_in, self._shards))
        if self._prior.old is not None:
            old_cells = self._prior.old.cells
            is_in_block = (old_cells.columns >= columns.start) & (old_cells.columns < columns.stop)
            keys.append(cell_keys(block.history, old_cells.take(is_in_block), self.n_labels))
        return np.unique(np.concatenate(keys))

    def _observed_pairs(self) -> tuple[Ints, Ints]:
        """Return where each column's labels start, and those labels, for the pairs seen here or by an older tagger."""
        n_columns, n_labels = self._spec.n_columns, self.n_labels
        keys = count_pairs(self._job.store, self._shards, n_columns, n_labels).keys(n_labels)
        if self._prior.old is not None:
            old_cells = self._prior.old.cells
            keys = np.union1d(keys, old_cells.columns * n_labels + old_cells.labels)
        columns, labels = np.divmod(keys, n_labels)
        return offsets(np.bincount(columns, minlength=n_columns)), labels.astype(np.int32)


def _with_mean(layout: ChainLayout, mean: Floats | None) -> ChainLayout:
    return replace(layout, flat=replace(layout.flat, mean=mean))
