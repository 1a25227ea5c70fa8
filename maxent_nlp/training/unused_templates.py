"""What a template's author wrote that training never met."""

from collections import Counter

from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import OPINIONS
from maxent_nlp.text.word_lists import built_in_lexicons


def unused_knowledge(spec: FeatureSpec, support: Floats) -> TrainingReport:
    """From the number of training rows that hold each column."""
    rows: Counter[str] = Counter()
    for block, columns in spec.spans():
        rows[block.template.name] += int(support[columns].sum())
    templates = spec.config.file.templates
    had_corpus = support.any() or not any(template.prior for template in templates)  # only priors can do without one
    unseen = _unseen_entries(spec) if had_corpus else {}
    return {
        "rule_support": {template.name: rows[template.name] for template in templates if not template.is_family},
        "dead_templates": [t.name for t in templates if not t.built_in and not rows[t.name] and had_corpus],
        "unseen_entries": unseen,
        "dead_lexicons": [name for name in unseen if len(unseen[name]) == len(spec.config.file.lexicons[name])],
    }


def _unseen_entries(spec: FeatureSpec) -> dict[str, list[str]]:
    """By lexicon, the author's own entries with a word that no example had. Known only where examples were read."""
    file, operands = spec.config.file, spec.extractor.operands
    met = spec.extractor.has_read_a_corpus and operands.literals.met()
    unseen: dict[str, list[str]] = {}
    tests = {
        (node.container.name, operand.name): operand
        for template in file.templates
        for node in template.nodes()
        if met and isinstance(node, tree.In) and isinstance(node.container, tree.Lexicon)
        for operand in [operands.comparable(node.item)]
    }
    if met and any(set(OPINIONS) <= template.lexicon_names() for template in file.templates):
        tests |= {(name, "word"): operands.of(tree.Slice("word", None, None)) for name in OPINIONS}
    for (name, _), operand in tests.items():
        if name not in unseen:
            built_in = set(built_in_lexicons().get(name, ()))
            unseen[name] = [entry for entry in file.lexicons[name] if entry not in built_in]
        unseen[name] = operands.never_met(operand, unseen[name])
    return {name: entries for name, entries in unseen.items() if entries}
