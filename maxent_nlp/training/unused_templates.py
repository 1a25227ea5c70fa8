"""Finding the templates and lexicon entries that no training example matched."""

from collections import Counter

from maxent_nlp.codegen.operands import Operand
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import OPINION_LEXICONS
from maxent_nlp.text.word_lists import built_in_lexicons


def unused_report(spec: FeatureSpec, support: Floats) -> TrainingReport:
    """Report each rule's support, and what went unused. `support` has the training rows that hold each column."""
    file = spec.config.file
    rows: Counter[str] = Counter()
    for block, columns in spec.block_columns():
        rows[block.template.name] += int(support[columns].sum())
    dead_templates: list[str] = []
    unseen_entries: dict[str, list[str]] = {}
    had_corpus = support.any() or not any(template.prior for template in file.templates)  # priors need no corpus
    if had_corpus:
        dead_templates = [
            template.name for template in file.templates if not template.built_in and not rows[template.name]
        ]
        unseen_entries = _unseen_entries(spec)
    return {
        "rule_support": {template.name: rows[template.name] for template in file.templates if not template.is_family},
        "dead_templates": dead_templates,
        "unseen_entries": unseen_entries,
        "dead_lexicons": [name for name, entries in unseen_entries.items() if len(entries) == len(file.lexicons[name])],
    }


def _unseen_entries(spec: FeatureSpec) -> dict[str, list[str]]:
    """Return, by lexicon, the user's entries that hold a word which no example had.

    That is known only in the process that read the examples.
    """
    operands = spec.extractor.operands
    if not spec.extractor.has_read_a_corpus or not operands.literals.seen_symbols():
        return {}
    unseen: dict[str, list[str]] = {}
    for (name, _), operand in _lexicon_tests(spec).items():
        if name not in unseen:
            built_in = set(built_in_lexicons().get(name, ()))
            unseen[name] = [entry for entry in spec.config.file.lexicons[name] if entry not in built_in]
        unseen[name] = operands.unseen_entries(operand, unseen[name])
    return {name: entries for name, entries in unseen.items() if entries}


def _lexicon_tests(spec: FeatureSpec) -> dict[tuple[str, str], Operand]:
    """Return each operand that the templates look up in a lexicon, by the names of the lexicon and the operand."""
    templates, operands = spec.config.file.templates, spec.extractor.operands
    tests = {}
    for template in templates:
        for node in template.nodes():
            if isinstance(node, tree.In) and isinstance(node.container, tree.Lexicon):
                operand = operands.comparable(node.item)
                tests[node.container.name, operand.name] = operand
    if any(set(OPINION_LEXICONS) <= template.lexicon_names() for template in templates):  # as `valence[i]` does
        tests |= {(name, "word"): operands.of(tree.Slice("word", None, None)) for name in OPINION_LEXICONS}
    return tests
