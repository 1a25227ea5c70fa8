"""Turning what a script or a command gives, which is examples or a file, into a call of `fit`."""

from dataclasses import replace

from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.checking.labels import warn_of_singleton_labels
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.data.dataset import CorpusOrigin, Dataset
from maxent_nlp.data.labels import sorted_classes
from maxent_nlp.data.python_inputs import Labelled
from maxent_nlp.errors import CorpusError
from maxent_nlp.templates.binding import named_labels
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.corpus_file import CorpusFile
from maxent_nlp.training.options import Options, PoolOptions
from maxent_nlp.training.pipeline import Trained, fit


def fit_dataset(
    data: Dataset,
    templates: TemplateSource | None,
    options: Options,
    dev: Labelled | None,
    pool_options: PoolOptions | None = None,
) -> Trained:
    """Train on examples in memory, and perhaps a pool.

    With no examples, the labels are those that the rules name, and each weight is its rule's prior.
    """
    data, file = settle(data, templates)
    if not len(data) and any(template.prior for template in file.templates):
        if pool_options is not None and file.settings.polarity:
            # A preset calls a text neutral for lack of evidence, and that is nothing to learn from.
            kept = tuple(template for template in file.templates if not _is_preset_neutral_rule(template, file))
            file = replace(file, templates=kept)
        data = replace(data.with_classes(sorted_classes(named_labels(file))), origin=CorpusOrigin("the rules"))
    dev_data = None if dev is None else Dataset.like(data, dev)
    if pool_options is None:
        return fit(data, file, options, dev_data)
    from maxent_nlp.training.semi_supervised.pool import fit_with_pool

    return fit_with_pool(data, file, options, dev_data, pool_options)


def fit_file(source: CorpusFile, file: TemplateFile | None, options: Options, tagging: bool | None = None) -> Trained:
    """Train on a corpus file: in memory if it fits, and else from disk. With `tagging=None` it decides the task."""
    corpus = source.open(file, options)
    if not isinstance(corpus, Corpus):
        from maxent_nlp.training.from_disk import fit_from_disk

        return fit_from_disk(source, corpus, file, options, tagging)
    source.note(corpus.description)
    templates_target = None if file is None else file.settings.target
    if source.reading.get("target") not in (None, templates_target) and not corpus.file_columns:
        raise CorpusError("--target cannot be used without CoNLL columns; --label picks a table's column.")
    warn_of_singleton_labels(corpus)
    data = Dataset.of(corpus, tagging=tagging)
    return fit_dataset(data, file, options, source.read_dev(corpus, data.classes))


def _is_preset_neutral_rule(template: Template, file: TemplateFile) -> bool:
    return template.built_in and named_labels(replace(file, templates=(template,))) == ["neutral"]
