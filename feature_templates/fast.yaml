# The least work that still classifies well: no Chinese segmenter, no character stream and no tuning.
segmenter: hanzi        # each Chinese character is a token; other scripts go by word
variance: evidence
length_scaling: true
naive_bayes: true
calibrate: true
l2: 0.05
features:
  - name: words
    feature: ngrams(word, 1, 2)
