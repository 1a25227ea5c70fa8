# What a text is about: word and character n-grams, with no sentiment knowledge.
variance: evidence      # a feature that says more about the label may take a larger weight
length_scaling: true    # a long text does not shout
calibrate: true         # probabilities are matched to held-out accuracy
features:
  - name: words
    feature: ngrams(word, 1, 2)
    min_count: 2
  - name: characters
    feature: ngrams(char, 1, 3)
    min_count: 2
  - name: longer letter runs
    feature: ngrams(char, 4, 5) if matches(char[i], '[ -~]')
    min_count: 2
