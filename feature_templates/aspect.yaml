# What a text says about one aspect. Words count by their distance from it, their clause, and whether they are negated.
# These features name no label, so they serve for stance and other labels as well as for sentiment.
variance: evidence
length_scaling: true
naive_bayes: true
calibrate: true
features:
  # The aspect itself. Its last word is usually its head, as in "battery life".
  - name: aspect's last word
    feature: word[i] if distance[i] == 0 and not distance[i+1] == 0
    min_count: 2
  - name: aspect with a word
    feature: aspect, word[i] if aspect_clause[i] == 0
    strength: 0.3
    min_count: 2

  # The words around it. One word is in several of these, so the nearer it stands, the more it can weigh.
  - name: words in the clause
    feature: word[i] if aspect_clause[i] == 0
    min_count: 2
  - name: word starts in the clause
    feature: prefix(word[i], 4) if aspect_clause[i] == 0
    min_count: 2
  - name: negated words in the clause
    feature: word[i] if negated[i] and aspect_clause[i] == 0
    min_count: 2
  - name: near words
    feature: word[i] if -5 <= distance[i] <= 5
    min_count: 2
  - name: words by distance
    feature: word[i], bucket(distance[i], [-7, -3, -1, 0, 1, 2, 4, 8])
    min_count: 2
  - name: next words
    feature: word[i], distance[i] if -3 <= distance[i] <= 3
    min_count: 2
  - name: next word pairs
    feature: word[i-1], word[i], bucket(distance[i], [0, 1, 2]) if -3 <= distance[i] <= 4
    min_count: 2
  - name: Chinese characters
    feature: ngrams(char, 1, 2) if matches(char[i], '[^ -~]')
    strength: 0.3
    min_count: 2

  # An aspect that is not in the text is a category, and is combined with all the words.
  - name: category with a word
    feature: aspect, word[i] if not any(distance[:] == 0)
    min_count: 2
  - name: words of a category's text
    feature: ngrams(word, 1, 2) if not any(distance[:] == 0)
    min_count: 2

  # The lexicons' opinions, by where they stand. valence is 1 for praise, and -1 for blame.
  - name: opinions by place
    feature: >-
      valence[i], negated[i], bucket(distance[i], [-6, -3, -1, 0, 1, 2, 4, 7]), bucket(aspect_clause[i], [-1, 0, 1, 2])
      if valence[i] != 0
    min_count: 2
  - name: opinions and contrast
    feature: valence[i], negated[i], after_contrast[i], any(after_contrast[:] and distance[:] == 0) if valence[i] != 0
    min_count: 2
  - name: near opinions
    feature: word[i-1], valence[i], negated[i], bucket(distance[i], [0, 1]) if valence[i] != 0 and -5 <= distance[i] <= 5
    min_count: 2
  - name: praise in the clause
    feature: valence[i] == 1 and not negated[i] and aspect_clause[i] == 0
    value: log
    strength: 0.1
  - name: blame in the clause
    feature: valence[i] == -1 and not negated[i] and aspect_clause[i] == 0
    value: log
    strength: 0.1
  - name: negated praise in the clause
    feature: valence[i] == 1 and negated[i] and aspect_clause[i] == 0
    value: log
    strength: 0.1
  - name: negated blame in the clause
    feature: valence[i] == -1 and negated[i] and aspect_clause[i] == 0
    value: log
    strength: 0.1
  - name: negation in the clause
    feature: negated[i] and aspect_clause[i] == 0
    strength: 0.1
  - name: wish in the clause
    feature: word[i] in wishes and aspect_clause[i] == 0
    strength: 0.1
  - name: near praise
    feature: valence[i] == 1 and not negated[i] and -4 <= distance[i] <= 4
    value: log
    strength: 0.1
  - name: near blame
    feature: valence[i] == -1 and not negated[i] and -4 <= distance[i] <= 4
    value: log
    strength: 0.1
  - name: praise
    feature: valence[i] == 1 and not negated[i]
    value: log
    strength: 0.1
  - name: blame
    feature: valence[i] == -1 and not negated[i]
    value: log
    strength: 0.1
  - name: negated praise
    feature: valence[i] == 1 and negated[i]
    value: log
    strength: 0.1
