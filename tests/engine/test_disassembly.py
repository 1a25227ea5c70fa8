"""`str(program)` shows a whole program, with names in place of numbers."""

import random
import re

import pytest
from features import naive

from maxent_nlp import Classifier, Tagger, Templates, read_corpus
from maxent_nlp.engine import instructions
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Program
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.matching.evidence import EvidenceProgram
from maxent_nlp.templates.binding import bind
from maxent_nlp.text.phrases import PhraseSet
from maxent_nlp.text.symbols import Symbols

LISTING = """\
inputs
  raw   the tokens as typed
  word  their normal forms
steps
  word.symbol  = FIND word in the vocabulary
  word.literal = FIND word in the literals
routine
   0  PLACES     i over words
   1  FOR        i, if empty -> 4
   2  PUT        word.symbol[i], item of 1 in family 0
   3  NEXT       i -> 2
   4  ALL_FIELDS
   5  ROW
   6  END
routine
   7  PLACES     i over words
   8  FOR        i, if empty -> 16
   9  SWITCH     word.literal[i]: 'not' -> 11
  10  JUMP       -> 15
  11  PHRASE     word.literal[i+1] in {'good', 'happy'}
  12  UNLESS     -> 15
  13  CONSTANT   1
  14  NOTE       tag 1, if value is not 0
  15  NEXT       i -> 9
  16  ALL_FIELDS
  17  ROW
  18  END
main routine
  19  PLACES     i over words
  20  FOR        i, if empty -> 29
  21  PUT        word.symbol[i], item of 1 in family 0
  22  SWITCH     word.literal[i]: 'not' -> 24
  23  JUMP       -> 28
  24  PHRASE     word.literal[i+1] in {'good', 'happy'}
  25  UNLESS     -> 28
  26  CONSTANT   1
  27  NOTE       tag 1, if value is not 0
  28  NEXT       i -> 21
  29  ALL_FIELDS
  30  ROW
  31  END"""


def program_of(*features):
    templates = {"bias": False, "lexicons": {"positive_words": ["good", "happy"]}, "features": list(features)}
    model = Classifier(templates).fit(["not good", "good"], [-1, 1])
    return model.model_.spec.extractor.routines.program


def check_listing(program):
    """Check that each instruction has its line, that each variable has a name, and that jumps stay in their routine."""
    listing = str(program)
    assert "variable_" not in listing
    lines = []
    for routine in re.split(r"^(?:main |costly )?routine\n", listing, flags=re.MULTILINE)[1:]:
        parts = [line.split(maxsplit=2) for line in routine.splitlines()]
        targets = set(re.findall(r"-> (\d+)", routine))
        assert targets <= {part[0] for part in parts}
        assert parts[-1][1] == "END"
        lines += [(int(part[0]), getattr(instructions, part[1])) for part in parts]
    assert lines == [(address, instruction.operation) for address, instruction in enumerate(program.code)]
    assert listing.count("main routine") == 1
    assert listing.count("costly routine") == len(program.costly_routines)


def test_a_rule_and_a_family():
    assert str(program_of("word[i]=='not' and word[i+1] in positive_words and y==-1", "word[i]")) == LISTING


@pytest.mark.parametrize(
    ("feature", "line"),
    [
        ("suffix(word[i], 2)", "word.suffix2 = AFFIX word, suffix of 2"),
        ("shape[i-1]", "PUT shape.symbol[i-1], item of 1 in family 0"),
        ("word[-1]", "PUT word.symbol[words.stop-1], item of 1 in family 0"),
        ("word[i] if word[i-1]==BOS", "IS word.literal[i-1] == BOS"),
        ("word[i] if negated[i]", "IS negated[i] == 1"),
        ("word[i] if word[i+1]=='very good'", "PHRASE word.literal[i+1] in {'very good', 'very' 'good'}"),
        ("word[i] if len(word[i]) >= 2.5", "COMPARE_CONSTANT value >= 2.5"),
        ("word[i] if len(word[i]) >= len(word[0])", "COMPARE saved_0 >= value"),
        ("mean(words == 'not') > 0.1", "DIVIDE saved_1 / value"),
        ("bucket(len(word[i]), [2, 5])", "RANK among 2, 5"),
        ("word[i] if word[i]==word[i+1]", "SAME word[i+1] == span_0"),
        ("word[i+1:i+3]", "SLICE slice_0 = words[i+1:i+3] in loop_0"),
        ("word[i+1:i+3]", "PUT word.symbol[slice_0+loop_0], item of 1 in family 0"),
        ("ngrams(char, 2, 3)", "NGRAMS char_0[chars.start:], items of 2 to 3 in family 0"),
    ],
)
def test_operands(feature, line):
    assert line in [" ".join(shown.split()).lstrip("0123456789 ") for shown in str(program_of(feature)).splitlines()]


@pytest.mark.parametrize("preset", ["default", "fast", "sentiment", "tokens", "topic"])
def test_the_presets_of_classifiers(corpora, preset):
    model = Classifier(preset).fit(read_corpus(corpora / "sentiment_en.tsv").part(0, 30))
    check_listing(model.model_.spec.extractor.routines.program)


@pytest.mark.parametrize("preset", ["pos", "chunk", "characters"])
def test_the_presets_of_taggers(corpora, preset):
    model = Tagger(preset).fit(read_corpus(corpora / "pos_en.txt").part(0, 3))
    check_listing(model.model_.spec.extractor.routines.program)


@pytest.mark.parametrize("tagging", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_random_templates(seed, tagging):
    rng = random.Random(seed)
    features = [naive.Maker(rng, tagging).feature() for _ in range(20)]
    features += naive.Maker(rng, tagging).same_shaped_rules()
    distinct = {feature.entry["feature"]: feature.entry for feature in features}.values()
    entries = [entry | {"name": f"f{n}"} for n, entry in enumerate(distinct)]
    file = Templates.of({"lexicons": naive.LEXICONS, "features": entries}).file
    file = bind(file, naive.LABELS, task="tag" if tagging else "classify", fields=["x", "kind"], token_columns=["pos"])
    extractor = Extractor(ExtractorConfig(file, naive.LABELS, tagging, ("pos",)))
    check_listing(extractor.routines.program)
    check_listing(EvidenceProgram(extractor).program)


def test_an_unfinished_program_can_be_shown_and_then_finished():
    program = Program(Symbols(["not"]))
    assert str(program) == "inputs\n  raw  the tokens as typed"
    phrases = program.phrases.add(PhraseSet({2: 1}, {}))
    program.add_routine([Instruction(instructions.PHRASE, phrases, register=program.add_input(lambda *_: []))])
    assert "input_0[0] length in {'not'}" in str(program)
