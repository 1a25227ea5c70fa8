"""From what a script or a command gives to a call of the pipeline."""

from dataclasses import replace

from maxent_nlp.configuring.sources import TemplateSource, templates_for
from maxent_nlp.corpus.checking.labels import warn_of_strays
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.data.dataset import Dataset, Origin
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import sorted_classes
from maxent_nlp.data.types import Labelled
from maxent_nlp.errors import CorpusError
from maxent_nlp.templates.binding import named_labels
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.training.corpus_file import CorpusFile
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit


def fit_dataset(
    data: Dataset,
    templates: TemplateSource | None,
    options: Options,
    dev: Labelled | None,
    unlabelled: Unlabelled | None = None,
    encoding: str | None = None,
) -> Trained:
    """With no examples, the labels are those that the rules name, and each weight is its rule's prior."""
    file = templates_for(templates, data)
    if not len(data) and any(template.prior for template in file.templates):
        if unlabelled is not None and file.settings.polarity:  # a lack of evidence is nothing to learn from
            file = replace(
                file, templates=tuple(t for t in file.templates if not (t.built_in and _names_neutral(t, file)))
            )
        data = replace(data.with_classes(sorted_classes(named_labels(file))), origin=Origin("the rules"))
    held = None if dev is None else Dataset.like(data, dev)
    if unlabelled is None:
        return fit(data, file, options, held)
    from maxent_nlp.training.semi_supervised.pool import fit_with_pool

    return fit_with_pool(data, file, options, held, unlabelled, encoding=encoding)


def _names_neutral(template: Template, file: TemplateFile) -> bool:
    return named_labels(replace(file, templates=(template,))) == ["neutral"]


def fit_file(source: CorpusFile, file: TemplateFile | None, options: Options, tagging: bool | None = None) -> Trained:
    """With `tagging=None` the corpus decides the task."""
    corpus = source.open(file, options)
    if isinstance(corpus, Corpus):
        source.note(corpus.description)
        if source.reading.get("target") not in (None, file and file.settings.target) and not corpus.file_columns:
            raise CorpusError("--target cannot be used without CoNLL columns; --label picks a table's column.")
        warn_of_strays(corpus)
        data = Dataset.of(corpus, tagging=tagging)
        return fit_dataset(data, file, options, source.read_dev(corpus, data.classes))
    from maxent_nlp.training.from_disk import fit_from_disk

    return fit_from_disk(source, corpus, file, options, tagging)
