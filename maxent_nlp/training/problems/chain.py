"""Tagged sentences made into an objective: a linear-chain CRF's, or a maximum-entropy Markov model's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from maxent_nlp.evaluation.tags import span_scores
from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.chain_layouts import cell_keys, cells_in, tagger_layout
from maxent_nlp.model.layouts import template_variances
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.model.transitions import allowed_steps, count_steps
from maxent_nlp.objective.chain.decoding import Lattice
from maxent_nlp.objective.chain.layout import Cells, ChainLayout
from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.blocks import column_counts
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.text.span_tags import finds_entities, parse_tag
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import TRAINERS, default_pairs
from maxent_nlp.training.budget import require_room
from maxent_nlp.training.problems.priors import common_enough
from maxent_nlp.training.problems.protocol import Job, Predict, Prediction
from maxent_nlp.training.problems.statistics import pair_counts, totals

_USUAL_L2 = 0.5
_MOST_WEIGHTS_FOR_ALL_PAIRS = 30_000_000
_STIFFNESS = 10.0  # by which each old token that held a column raises its precision, when continuing
_OUTSIDE_BIASES = 0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0
_AS_GOOD = 0.15  # of F1 · (1 - F1)²: the lower F1 is, the more it rests on entities learned by heart
_LEAST_PROBABILITY = 1e-12


class ChainProblem:
    """With a base model, its weights are the prior mean, and its common columns have small variances."""

    is_tuned = calibrates = False

    def __init__(self, spec: FeatureSpec, shards: Shards, job: Job, is_markov: bool) -> None:
        self._spec, self._job, self._is_markov = spec, job, is_markov
        file, store, options, n_labels = spec.config.file, job.store, job.options, len(job.classes)
        negative = totals(store, shards, n_labels, file.settings.bias).has_negative_values
        self.trainer = options.choose_trainer(file, negative_values=negative, sequences=not is_markov)
        trainer, l2 = TRAINERS[self.trainer], options.fixed_l2(file)
        self.l2 = 0.0 if not trainer.has_penalty else _USUAL_L2 if l2 is None else l2
        if not is_markov:
            kernels.expect(kernels.ALWAYS_COMPILED)
        self._shards, self.n_labels = shards, n_labels
        self._support: Floats = column_counts(store.map, shards, spec.n_columns).astype(float)
        steps = reduce(np.add, store.map(partial(count_steps, n_labels), shards))
        self._allowed = allowed_steps(spec.config.labels, steps)
        is_large = spec.n_columns * n_labels > _MOST_WEIGHTS_FOR_ALL_PAIRS
        self.pairs = options.pairs or ("observed" if is_large else default_pairs(self.trainer, self.l2))
        if isinstance(job.base, TaggingModel):
            self._continue(job.base)
        else:
            self._variances = template_variances(spec) * common_enough(spec, self._support)
            self._layout = self._lay_out(None)
        require_room(self._layout.flat.n_weights, trainer.weight_bytes, has_all_pairs=self.pairs == "all")

    @property
    def is_light(self) -> bool:
        return TRAINERS[self.trainer].is_single_threaded and self._job.store.is_in_memory

    def solve(self, l2: float, start: Fit | None = None, is_trial: bool = False) -> Fit:
        options, store, layout, tol = self._job.options, self._job.store, self._layout, self._job.options.tol
        if tol is None and options.fixed_l2(self._spec.config.file) is None:
            tol = TRAINERS[self.trainer].tagging_tolerance
        objective: Objective
        if self._is_markov:
            objective = FlatObjective(
                store.derive(layout.over_slots, self._shards), layout.flat, l2, options.l1, store.map
            )
        else:
            objective = ChainObjective(self._shards, layout, l2, options.l1, self._variances)
        return self._job.run(objective, self.trainer, max_iter=options.max_iter, tol=tol)

    def predictor(self, held_out: Shards, with_scores: bool = False) -> Predict:
        def predict(weights: Floats, added: Floats | None) -> Prediction:
            chain, starts = self.model(weights).chain, offsets(np.array([len(shard.targets) for shard in held_out]))

            def decode(number: int) -> tuple[Ints, Floats, Ints, Floats]:
                shard, further = held_out[number], [] if added is None else [added[starts[number] : starts[number + 1]]]
                assert shard.sequences is not None
                lattice = Lattice(chain, shard.matrix, shard.sequences, None, further)
                scores = np.log(np.maximum(lattice.marginals(), _LEAST_PROBABILITY)) if with_scores else np.zeros(0)
                return lattice.best(), scores, shard.targets, shard.weights

            guessed, scores, *truth = map(np.concatenate, zip(*thread_map(decode, range(len(held_out))), strict=True))
            return Prediction(guessed, scores if with_scores else None, *truth)

        return predict

    def balance(self, weights: Floats, predict: Callable[[Floats], Prediction]) -> float:
        """Of biases that are about as good, the greatest: new text has more unknown entities."""
        if not finds_entities(self._job.classes) or not self._spec.config.file.settings.bias:
            return 0.0
        tags, scores = np.array(self._job.classes, object), list[float]()
        for bias in _OUTSIDE_BIASES:
            guessed, _, targets, _ = predict(self.balanced(weights, bias))
            scores.append(span_scores([tags[targets].tolist()], [tags[guessed].tolist()])[0].f1)
            least = max(scores) * (1 - _AS_GOOD * (1 - max(scores)) ** 2)
            if scores[-1] < least:
                break
        return (
            max(bias for bias, f1 in zip(_OUTSIDE_BIASES, scores, strict=False) if f1 >= least) if max(scores) else 0.0
        )

    def balanced(self, weights: Floats, outside_bias: float) -> Floats:
        if not outside_bias:
            return weights
        column = next(columns.start for block, columns in self._spec.spans() if block.template is BIAS)
        _, labels, indices = self._layout.flat.cells(np.array([column]))
        changed = weights.copy()
        changed[indices[[parse_tag(self._job.classes[label]) == ("O", "") for label in labels]]] -= outside_bias
        return changed

    def model(self, weights: Floats) -> TaggingModel:
        layout = replace(self._layout, flat=replace(self._layout.flat, mean=None))
        classes = self._job.classes
        return TaggingModel(
            self._spec, layout, weights, classes, self._is_markov, self._allowed, {}, support=self._support
        )

    def _lay_out(self, old: Cells | None) -> ChainLayout:
        """With a weight for what the shards show, and for the `old` cells."""
        spec, store, n_labels = self._spec, self._job.store, len(self._job.classes)

        def seen_cells(block: FeatureBlock, span: slice) -> Ints:
            def keys(shard: Shard) -> Ints:
                return cell_keys(block.history, cells_in(shard, span, n_labels), n_labels)

            found = [*store.map(keys, self._shards)]
            if old is not None:
                found.append(
                    cell_keys(
                        block.history, old.take((old.columns >= span.start) & (old.columns < span.stop)), n_labels
                    )
                )
            return np.unique(np.concatenate(found))

        observed = None
        if self.pairs == "observed":
            keys = pair_counts(store, self._shards, spec.n_columns, n_labels).keys(n_labels)
            columns, labels = np.divmod(
                keys if old is None else np.union1d(keys, old.columns * n_labels + old.labels), n_labels
            )
            observed = offsets(np.bincount(columns, minlength=spec.n_columns)), labels.astype(np.int32)
        return tagger_layout(spec, self._variances, seen_cells, observed)

    def _continue(self, base: TaggingModel) -> None:
        spec, classes = self._spec, self._job.classes
        columns = base.spec.numbers_in(spec)
        tags = np.array([*map(classes.index, base.classes), len(classes), -1])  # then BOS, and any tag
        own, previous, before_previous, labels, weights = base.weight_table()
        old = Cells(columns[own], tags[previous], tags[before_previous], tags[labels], np.arange(len(weights)))
        old_support, variances = np.bincount(columns, base.column_support(), spec.n_columns), template_variances(spec)
        self._variances = variances / (1 + variances * _STIFFNESS * old_support)
        self._support += old_support
        layout = self._lay_out(old)
        self._layout = layout
        mean = self.balanced(layout.placed(old, weights), -base.training.get("outside_bias", 0.0))
        self._layout = replace(layout, flat=replace(layout.flat, mean=mean))
        if classes == base.classes:
            self._allowed = base.allowed
