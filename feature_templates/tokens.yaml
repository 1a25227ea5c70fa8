# For corpora that are already features: each token between spaces is one, exactly as typed. There is nothing else.
segmenter: whitespace
bias: false
features:
  - name: token
    feature: raw[i]
