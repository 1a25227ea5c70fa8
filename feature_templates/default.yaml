# Used when no templates are named. It serves any corpus: these features name no label, so each gets a weight
# for every label, and the weights stay near zero where sentiment does not matter.
extends: topic
features:
  - name: negated words
    feature: word[i] if negated[i]
    min_count: 2
  - name: praise
    feature: word[i] in positive_words and not negated[i]
    value: log          # 1 + log(the number of places where it holds)
    strength: 0.1       # a tenth of a rule's usual freedom: these fire on most texts
  - name: blame
    feature: word[i] in negative_words and not negated[i]
    value: log
    strength: 0.1
  - name: negated praise
    feature: word[i] in positive_words and negated[i]
    value: log
    strength: 0.1
  - name: negated blame
    feature: word[i] in negative_words and negated[i]
    value: log
    strength: 0.1
