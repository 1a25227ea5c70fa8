"""Choosing the encoder, and the vectors to read from it when the templates name none."""

from dataclasses import replace

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault_message, raise_together
from maxent_nlp.templates.schema import EMBEDDING_SUBJECTS, Template, TemplateFile
from maxent_nlp.text.examples import content_of, is_feature_row
from maxent_nlp.text.text_rows import ONE_TEXT, TextColumns, columns_of

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_TAGGING = "google-bert/bert-base-multilingual-cased"
_MAX_NON_ASCII = 0.02  # of the letters of English

_TEXT_EMBEDDINGS = ["embedding(text)", "embedding(text, 0.67)", "embedding(text, 0.33)", "embedding(word[0])"]
_TOKEN_EMBEDDINGS = ["embedding(word[i], 0.42), embedding(word[i], 0.75)"]
_FIELD_EMBEDDINGS = ["embedding(text)", "embedding(text, 0.67)", "embedding(text, 0.33)", "embedding(fields)"]
_PAIR_EMBEDDINGS = [
    "embedding(fields)",
    "embedding(unmatched, 0.5), embedding(unmatched, 0.83), embedding(difference)",
]
_ASPECT_EMBEDDINGS = [
    "embedding(text)",
    *(
        f"embedding(aspect, {depth}), embedding(surroundings, {depth}), embedding(text, {depth})"
        for depth in (0.5, 0.83)
    ),
]


def with_encoder(file: TemplateFile, data: Dataset, encoder: str | None) -> TemplateFile:
    """Return the templates with a named encoder and some embeddings, if they or the user ask for an encoder.

    `encoder` takes the place of the file's own.
    """
    from maxent_nlp.templates.loader import from_mapping

    name = encoder or file.settings.encoder
    if name is None:
        hint = "Add a line such as `encoder: auto`, or give --encoder."
        raise_together(
            [fault_message(template, None, "embedding(…) needs an encoder", hint) for template in file.embeddings]
        )
        return file
    if not len(data) or all(map(is_feature_row, data.examples[:100])):
        raise TemplateError("An encoder needs labelled texts to learn from, and there are none.")
    if name == "auto":
        name = _encoder_for(data)
    is_tagging = data.kind == "tagging"
    columns = columns_of(data.examples)
    embeddings = file.embeddings or from_mapping(_usual_embeddings(file, is_tagging, columns)).embeddings
    for template in embeddings:
        _check_positions(template, is_tagging)
        _check_subjects(template, columns)
    return replace(file, embeddings=embeddings, settings=replace(file.settings, encoder=name))


def refuse_embeddings(file: TemplateFile, command: str) -> None:
    """Raise if the templates need an encoder, on behalf of a command that cannot use one."""
    if file.embeddings or file.settings.encoder:
        raise TemplateError(f"{command} works on rules and families, and cannot use an encoder or embedding(…).")


def _encoder_for(data: Dataset) -> str:
    """Return the name of the encoder that suits the language of the first examples."""
    openings = "".join("".join(content_of(example))[:200] for example in data.examples[:1000])
    letters = [character for character in openings if character.isalpha()]
    if sum(not letter.isascii() for letter in letters) <= _MAX_NON_ASCII * len(letters):
        return ENGLISH
    return MULTILINGUAL_TAGGING if data.kind == "tagging" else MULTILINGUAL


def _usual_embeddings(file: TemplateFile, is_tagging: bool, columns: TextColumns) -> list[str]:
    """Return the embeddings that suit the examples. Two texts are compared if the templates compare them."""
    if is_tagging:
        return _TOKEN_EMBEDDINGS
    if columns == ONE_TEXT:
        return _TEXT_EMBEDDINGS
    if columns.has_aspect:
        return _ASPECT_EMBEDDINGS
    return _PAIR_EMBEDDINGS if file.values_read(["shared"]) and len(columns.texts) == 2 else _FIELD_EMBEDDINGS


def _check_subjects(template: Template, columns: TextColumns) -> None:
    """Refuse an embedding of something that the examples lack."""
    n_texts = len(columns.texts)
    has = {"a text": True, "several texts": n_texts > 1, "two texts": n_texts == 2, "an aspect": columns.has_aspect}
    for subject in (node.name for node in template.nodes() if isinstance(node, tree.Field)):
        if not has[need := EMBEDDING_SUBJECTS[subject]]:
            hint = "Name the columns with --text and --aspect."
            raise TemplateError(fault_message(template, None, f"embedding({subject}) needs {need}", hint))


def _check_positions(template: Template, is_tagging: bool) -> None:
    if all(node.at.relative == is_tagging for node in template.nodes() if isinstance(node, tree.Token)):
        return
    if is_tagging:
        cause = "in embedding(…), a tagger reads word[i], or a word near it"
    else:
        cause = "in embedding(…), a classifier reads a fixed position, such as word[0]"
    raise TemplateError(fault_message(template, None, cause, ""))
