segmenter: hanzi
variance: evidence
length_scaling: true
l2: 0.05
features:
  - name: words
    feature: ngrams(word, 1, 2)
