# Used when no templates are named. It serves any corpus: these features name no label, so each gets a weight
# for every label, and the weights stay near zero where sentiment does not matter.
extends: topic
features:
  - name: negated words
    feature: word[i] if negated[i]
    min_count: 2
  - name: praise        # valence is 1 for an entry of positive_words, and -1 for one of negative_words
    feature: valence[i] == 1 and not negated[i]
    value: log          # 1 + log(the number of places where it holds)
    strength: 0.1       # a tenth of a rule's usual freedom: these fire on most texts
  - name: blame
    feature: valence[i] == -1 and not negated[i]
    value: log
    strength: 0.1
  - name: negated praise
    feature: valence[i] == 1 and negated[i]
    value: log
    strength: 0.1
  - name: negated blame
    feature: valence[i] == -1 and negated[i]
    value: log
    strength: 0.1
  - name: strong praise
    feature: valence[i] == 1 and not negated[i] and word[i] in strong_words
    value: log
    strength: 0.1
  - name: strong blame
    feature: valence[i] == -1 and not negated[i] and word[i] in strong_words
    value: log
    strength: 0.1
  - name: weak praise
    feature: valence[i] == 1 and not negated[i] and word[i] in weak_words
    value: log
    strength: 0.1
  - name: weak blame
    feature: valence[i] == -1 and not negated[i] and word[i] in weak_words
    value: log
    strength: 0.1
  - name: praise after contrast
    feature: valence[i] == 1 and not negated[i] and after_contrast[i]
    value: log
    strength: 0.1
  - name: blame after contrast
    feature: valence[i] == -1 and not negated[i] and after_contrast[i]
    value: log
    strength: 0.1
