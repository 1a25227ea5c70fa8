"""Corpora that are neither tables nor token columns: fastText lines, `word/TAG` lines and segmented text."""

import re
from collections.abc import Iterator

from maxent_nlp.corpus.labels import clean_labels
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.span_tags import parse_tag, tags_of_span
from maxent_nlp.corpus.types import Corpus, Options, check_lengths, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import content_of

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_TAGGED_WORD = re.compile(r"(.+)/([A-Za-z][A-Za-z\d$*+|_-]{0,15}|[^\w/]{1,3}|-[A-Z]+-)(\][a-z]+)?")
_LINE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}/m")  # opens each line of the People's Daily corpus
_ENTITY_TAGS = "nr", "ns", "nt", "nz"  # People's Daily: persons, places, organisations and other names


def read_fasttext(source: Source, options: Options) -> Iterator[Corpus]:
    separator = options.label_separator or options.remembered.get("label_separator")
    if not options.labelled:  # every line gets an answer, with or without a label
        for _, lines in source.batches():
            yield Corpus(
                [_without_labels(FASTTEXT_LABEL.split(line)) for line in lines], [], reading={"has_labels": True}
            )
        return
    for numbers, lines in filled_lines(source):
        texts, labels = [], []
        for number, line in zip(numbers, lines, strict=True):
            parts = FASTTEXT_LABEL.split(line)
            found = [one for label in parts[1::2] for one in (label.split(separator) if separator else [label])]
            if not (found := clean_labels(found)):
                raise CorpusError(f"{source.name}:{number}: no __label__ in {excerpt(line)}")
            texts.append(_without_labels(parts))
            labels.append(found)
        several = separator or any(len(found) > 1 for found in labels)
        yield Corpus(
            texts, labels if several else [found[0] for found in labels], lines=numbers, description="fastText lines"
        )


def _without_labels(parts: list[str]) -> str:
    return " ".join(filter(None, map(str.strip, parts[::2])))


def has_slash_tags(source: Source, share: float) -> bool:
    """Whether more than this share of the first lines is `word/TAG` throughout."""
    lines = source.sample[:100]
    tagged = sum(all(map(_TAGGED_WORD.fullmatch, line[:2000].split()[:50])) for line in lines if "\t" not in line[:-1])
    return tagged > share * len(lines)


def read_slash_tags(source: Source, options: Options) -> Iterator[Corpus]:
    """For the task `entities`, the names of People's Daily by character: its name tags, and its `[…]nt` brackets."""
    for numbers, lines in filled_lines(source):
        corpus = Corpus([], [], task="tag", columns=["word"], target="tag", description="word/TAG lines")
        if options.task is None and any("]n" in line for line in lines):
            corpus.description += "; --task entities learns the names and [brackets] instead"
        for number, line in zip(numbers, lines, strict=True):
            tokens, matches = line.split(), []
            for token in tokens[len(tokens) > 1 and bool(_LINE_ID.fullmatch(tokens[0])) :]:
                if not (match := _TAGGED_WORD.fullmatch(token)):
                    raise CorpusError(f"{source.name}:{number}: expected word/TAG but found {excerpt(token)}")
                matches.append(match)
            words, tags = [match[1].removeprefix("[") or "[" for match in matches], [match[2] for match in matches]
            if options.task == "entities" and not all(map(parse_tag, tags)):
                words, tags = [*"".join(words)], _name_tags(words, matches)
            corpus.extend(Corpus([words], [tags], lines=[number]))
        yield corpus


def _name_tags(words: list[str], matches: list[re.Match[str]]) -> list[str]:
    pieces: list[tuple[str, str]] = []
    opened = None
    for word, match in zip(words, matches, strict=True):
        opened = len(pieces) if word != match[1] else opened
        kind = match[2][:2] if match[2][:2] in _ENTITY_TAGS and match[2] != "nrx" else ""
        if (
            kind == "nr"
            and pieces
            and pieces[-1][1] == "nr"
            and len(pieces[-1][0]) <= 2
            and len(pieces[-1][0] + word) <= 4
            and opened != len(pieces)
        ):
            pieces[-1] = pieces[-1][0] + word, "whole nr"  # a family name and a given name
        else:
            pieces.append((word, kind))
        if match[3] and opened is not None:
            if match[3][1:] in _ENTITY_TAGS:
                pieces[opened:] = [("".join(text for text, _ in pieces[opened:]), match[3][1:])]
            opened = None
    return [tag for text, kind in pieces for tag in (tags_of_span(len(text), kind[-2:]) if kind else "O" * len(text))]


def read_words(source: Source, options: Options) -> Iterator[Corpus]:
    for numbers, lines in filled_lines(source):
        yield Corpus([line.split() for line in lines], [], lines=numbers, description="words separated by spaces")


def as_characters(words: Corpus) -> Corpus:
    """Each character with its place in its word, which is what a segmenter learns."""
    sentences = [[part for word in content_of(sentence) for part in word.split()] for sentence in words.texts]
    by_length = {length: tags_of_span(length, "") for length in {len(word) for own in sentences for word in own}}
    tags = [[tag for word in own for tag in by_length[len(word)]] for own in sentences]
    characters = [[*"".join(own)] for own in sentences]
    description = words.description.partition(", tag in")[0].partition("; tag in")[0]
    return Corpus(characters, tags, None, "tag", ["word"], "tag", words.lines, description, reading={"task": "segment"})


def filled_lines(source: Source) -> Iterator[tuple[list[int], list[str]]]:
    for numbers, lines in source.batches():
        check_lengths(lines, numbers, source.name)
        if filled := [number for number, line in zip(numbers, lines, strict=True) if line.strip()]:
            yield filled, list(filter(str.strip, lines))
