# Used when no templates are named. It serves any classification corpus.
extends: topic
features:
  - {name: praise, feature: "word[i] in positive_words and not negated[i]", value: log, strength: 0.1}
  - {name: blame, feature: "word[i] in negative_words and not negated[i]", value: log, strength: 0.1}
  - {name: negated praise, feature: "word[i] in positive_words and negated[i]", value: log, strength: 0.1}
  - {name: negated blame, feature: "word[i] in negative_words and negated[i]", value: log, strength: 0.1}
