# The default features, with the lexicon rules stated as knowledge. It classifies with no corpus at all, leans on the
# lexicons while labelled texts are few, and lets the data take over as they grow.
extends: default
polarity: true          # work out which of the corpus's labels `positive` and `negative` stand for
features:
  # These four replace the inherited rules of the same names.
  - name: praise
    feature: word[i] in positive_words and not negated[i] and y = positive
    value: log
    prior: 1.0          # the weight before any example is seen
    strength: 0.1
  - name: blame
    feature: word[i] in negative_words and not negated[i] and y = negative
    value: log
    prior: 1.0
    strength: 0.1
  - name: negated praise
    feature: word[i] in positive_words and negated[i] and y = negative
    value: log
    prior: 1.0
    strength: 0.1
  - name: negated blame   # "not bad" is only faint praise
    feature: word[i] in negative_words and negated[i] and y = positive
    value: log
    prior: 0.5
    strength: 0.1
  # What follows "but" or 但是 counts for more.
  - name: praise after contrast
    feature: word[i] in positive_words and not negated[i] and after_contrast[i] and y = positive
    value: log
    prior: 0.5
    strength: 0.1
  - name: blame after contrast
    feature: word[i] in negative_words and not negated[i] and after_contrast[i] and y = negative
    value: log
    prior: 0.5
    strength: 0.1
  - name: negation        # complaints negate more often than compliments do
    feature: word[i] in negators and y = negative
    value: log
    prior: 0.4
    strength: 0.1
