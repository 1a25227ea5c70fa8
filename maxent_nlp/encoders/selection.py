"""Choosing the encoder, and the vectors to read from it when the templates name none."""

from dataclasses import replace

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault, raise_together
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import content_of, is_feature_row

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_TAGGING = "google-bert/bert-base-multilingual-cased"
_MOST_NON_ASCII = 0.02  # of the letters of English

_FOR_TEXTS = ["embedding(text)", "embedding(text, 0.67)", "embedding(text, 0.33)", "embedding(word[0])"]
_FOR_TOKENS = ["embedding(word[i], 0.42), embedding(word[i], 0.75)"]


def with_encoder(file: TemplateFile, data: Dataset, encoder: str | None) -> TemplateFile:
    """`encoder` takes the place of the file's own."""
    from maxent_nlp.templates.loader import from_mapping

    name, is_tagging = encoder or file.settings.encoder, data.kind == "tagging"
    if name is None:
        hint = "Add a line such as `encoder: auto`, or give --encoder."
        raise_together([fault(template, None, "embedding(…) needs an encoder", hint) for template in file.embeddings])
        return file
    if not len(data) or all(map(is_feature_row, data.examples[:100])):
        raise TemplateError("An encoder needs labelled texts to learn from, and there are none.")
    if name == "auto":
        letters = [c for example in data.examples[:1000] for c in "".join(content_of(example))[:200] if c.isalpha()]
        is_english = sum(not letter.isascii() for letter in letters) <= _MOST_NON_ASCII * len(letters)
        name = ENGLISH if is_english else MULTILINGUAL_TAGGING if is_tagging else MULTILINGUAL
    embeddings = file.embeddings or from_mapping(_FOR_TOKENS if is_tagging else _FOR_TEXTS).embeddings
    for template in embeddings:
        if any(isinstance(node, tree.Token) and node.at.relative != is_tagging for node in template.nodes()):
            wanted = (
                "a tagger reads word[i], or a word near it"
                if is_tagging
                else "a classifier reads a fixed position, such as word[0]"
            )
            raise TemplateError(fault(template, None, f"in embedding(…), {wanted}", ""))
    return replace(file, embeddings=embeddings, settings=replace(file.settings, encoder=name))


def refuse_embeddings(file: TemplateFile, user: str) -> None:
    if file.embeddings or file.settings.encoder:
        raise TemplateError(f"{user} works on rules and families, and cannot use an encoder or embedding(…).")
