# The default features, with the lexicon rules stated as knowledge. It classifies with no corpus at all, relies on the
# lexicons while labelled texts are few, and lets the data take over as they grow.
extends: default
polarity: true          # work out which of the corpus's labels `positive`, `neutral` and `negative` stand for
features:
  # A rule replaces an inherited one of the same name. A prior is the weight before any example is seen.
  - name: praise
    feature: valence[i] == 1 and not negated[i] and y = positive
    value: count
    prior: 1.3
    strength: 0.1
  - name: blame
    feature: valence[i] == -1 and not negated[i] and y = negative
    value: count
    prior: 1.4
    strength: 0.1
  - name: negated praise
    feature: valence[i] == 1 and negated[i] and y = negative
    value: count
    prior: 1.3
    strength: 0.1
  - name: negated blame
    feature: valence[i] == -1 and negated[i] and y = positive
    value: count
    prior: 0.5
    strength: 0.1
  # The rest add to those, or take from them.
  - name: strong praise
    feature: valence[i] == 1 and not negated[i] and word[i] in strong_words and y = positive
    value: count
    prior: 0.6
    strength: 0.1
  - name: strong blame
    feature: valence[i] == -1 and not negated[i] and word[i] in strong_words and y = negative
    value: count
    prior: 0.7
    strength: 0.1
  - name: weak praise
    feature: valence[i] == 1 and not negated[i] and word[i] in weak_words and y = positive
    value: count
    prior: -0.5
    strength: 0.1
  - name: weak blame
    feature: valence[i] == -1 and not negated[i] and word[i] in weak_words and y = negative
    value: count
    prior: -0.6
    strength: 0.1
  - name: intensified praise
    feature: valence[i] == 1 and not negated[i] and degree[i] == 1 and y = positive
    value: count
    prior: 0.5
    strength: 0.1
  - name: intensified blame
    feature: valence[i] == -1 and not negated[i] and degree[i] == 1 and y = negative
    value: count
    prior: 0.5
    strength: 0.1
  - name: diminished praise
    feature: valence[i] == 1 and not negated[i] and degree[i] == -1 and y = positive
    value: count
    prior: -0.3
    strength: 0.1
  - name: diminished blame
    feature: valence[i] == -1 and not negated[i] and degree[i] == -1 and y = negative
    value: count
    prior: -0.4
    strength: 0.1
  # What follows "but" or 但是 counts for more, and what follows "although" or 虽然 for less.
  - name: praise after contrast
    feature: valence[i] == 1 and not negated[i] and after_contrast[i] and y = positive
    value: count
    prior: 0.9
    strength: 0.1
  - name: blame after contrast
    feature: valence[i] == -1 and not negated[i] and after_contrast[i] and y = negative
    value: count
    prior: 0.9
    strength: 0.1
  - name: conceded praise
    feature: valence[i] == 1 and not negated[i] and any(word[i-8:i] in concessions and clause[i-8:i] == clause[i]) and y = positive
    value: count
    prior: -1.0
    strength: 0.1
  - name: conceded blame
    feature: valence[i] == -1 and not negated[i] and any(word[i-8:i] in concessions and clause[i-8:i] == clause[i]) and y = negative
    value: count
    prior: -1.0
    strength: 0.1
  - name: wished-for praise
    feature: valence[i] == 1 and not negated[i] and any(word[i-5:i] in wishes and clause[i-5:i] == clause[i]) and y = negative
    value: count
    prior: 2.1
    strength: 0.1
  - name: negation
    feature: negated[i] and not negated[i-1] and not any(valence[i:i+4] != 0 and negated[i:i+4]) and y = negative
    value: count
    prior: 0.6
    strength: 0.1
  - name: excess
    feature: word[i] in ['too', '太', '过于', '太过', '偏'] and not negated[i] and valence[i+1] == 0 and token_type[i+1] == 'word' and y = negative
    value: count
    prior: 0.8
    strength: 0.1
  - name: neither
    feature: word[i] in neutral_words and y = neutral
    value: count
    prior: 2.0
    strength: 0.1
