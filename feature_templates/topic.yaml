# What a text is about: words and characters, with no knowledge of sentiment.
variance: evidence      # a feature that says more about the label may take a larger weight, and leans towards that label
length_scaling: true    # a long text does not shout
naive_bayes: true       # weights start from what the counts say, so rare features learn too
calibrate: true         # probabilities are matched to held-out accuracy
features:
  - name: words
    feature: ngrams(word, 1, 2)
    min_count: 2
  # The start of a question or a headline, and the end of a review, say the most.
  - name: opening words
    feature: word[i] if word[i-7] == BOS
    strength: 1.5
    min_count: 2
  - name: closing words
    feature: word[i] if word[i+3] == EOS
    min_count: 2
  # Characters catch inflections, typing errors and words that the segmenter cut differently.
  - name: characters
    feature: ngrams(char, 1, 3)
    min_count: 2
  # Three Chinese characters are a word or two; three letters are not.
  - name: longer letter runs
    feature: ngrams(char, 4, 5) if matches(char[i], '[ -~]')
    min_count: 2
