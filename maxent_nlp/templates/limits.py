"""The stated limits of the template language. Input past one is refused before any long work starts."""

MAX_FILE_LENGTH = 20_000_000  # characters in a template file, a lexicon file or a user dictionary
MAX_YAML_DEPTH = 16  # levels of nested lists and mappings
MAX_YAML_VALUES = 1_000_000  # with every alias counted at its full size
MAX_EXTENDS_DEPTH = 16  # files in one chain of `extends`
MAX_EXPRESSION_LENGTH = 10_000  # characters
MAX_NESTING = 32  # levels of brackets and `not` in an expression
MAX_OFFSET = 1_000  # in a position, and the length of a prefix or suffix
MAX_NGRAM = 10  # the largest n in ngrams(…)
MAX_NUMBER = 1e12  # the absolute value of a setting or of a feature's option
MAX_FAMILY_VALUES = 12  # comma-separated values in one template
MAX_REGEX_REPEATS = 100_000  # what the counted repeats of a pattern multiply to
MAX_LABEL_CASES = 200_000_000  # cells in all the label masks of one condition
MAX_FAULTS_SHOWN = 50  # messages in one error
