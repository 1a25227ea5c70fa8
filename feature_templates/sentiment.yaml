extends: default
polarity: true
features:
  - {name: praise, feature: "word[i] in positive_words and not negated[i] and y = positive", value: log, prior: 1, strength: 0.1}
  - {name: blame, feature: "word[i] in negative_words and not negated[i] and y = negative", value: log, prior: 1, strength: 0.1}
  - {name: negated praise, feature: "word[i] in positive_words and negated[i] and y = negative", value: log, prior: 1, strength: 0.1}
  - {name: negated blame, feature: "word[i] in negative_words and negated[i] and y = positive", value: log, prior: 0.3, strength: 0.1}
