# Whether two texts say the same, or belong together: from the words that they share, and those that one of them lacks.
segmenter: hanzi        # Chinese texts share characters more surely than words, which may be cut differently
length_scaling: true
naive_bayes: true
calibrate: true
features:
  # Which words. Some matter little when one text lacks them, and others change the meaning.
  - name: words, shared or not
    feature: word[i], shared[i]
    min_count: 2
    strength: 4
  - name: word pairs, shared or not
    feature: word[i], word[i+1], shared[i], shared[i+1]
    min_count: 2
    strength: 4
  - name: kinds of word, shared or not
    feature: word[i] in stop_words, token_type[i], bucket(len(word[i]), [2, 4, 7]), shared[i]
    value: log

  # How many. A template with i sees one text at a time, so these two hold once for each text.
  - name: shared part of a text
    feature: bucket(mean(shared[:]), [0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1]) if word[i-1] == BOS
  - name: length and shared part
    feature: bucket(len(words), [5, 8, 11, 15, 20, 25, 30]), bucket(mean(shared[:]), [0.5, 0.7, 0.85]) if word[i-1] == BOS
  - name: unshared content words
    feature: bucket(count(not shared[:] and words not in stop_words and token_type[:] == 'word'), [1, 2, 3, 4, 5, 6, 8, 10, 15])
  - name: shared words
    feature: shared[i]
    value: log
    strength: 0.2
  - name: unshared words
    feature: not shared[i]
    value: log
    strength: 0.2
  - name: unshared numbers
    feature: not shared[i] and token_type[i] == 'number'
    value: log
    strength: 0.2

  # Where. A phrase that is added tells more than as many words that are scattered.
  - name: runs of shared words
    feature: shared[i], shared[i+1], shared[i+2], shared[i+3]
    value: log
  - name: shared openings and endings
    feature: shared[i], shared[i+1], shared[i+2], word[i-1] == BOS if word[i-1] == BOS or word[i+3] == EOS
  - name: shared word pairs
    feature: shared[i] and shared[i+1]
    value: log
    strength: 0.2
  - name: places that differ
    feature: shared[i-1] and not shared[i]
    value: log
    strength: 0.2
  - name: unshared phrases
    feature: not any(shared[i:i+4])
    value: log
    strength: 0.2
  - name: shared phrases
    feature: all(shared[i:i+5]) and shared[i+5]
    value: log
    strength: 0.2
