# Parts of speech, in English or Chinese.
pos: jieba              # its dictionary knows words that the corpus lacks; unused on a corpus with no Chinese
features:
  - y[i-1]
  # The word
  - word[i]
  - raw[i]
  - shape[i]
  - len(word[i])
  - prefix(word[i], 1)
  - prefix(word[i], 2)
  - prefix(word[i], 3)
  - prefix(word[i], 4)
  - prefix(word[i], 5)
  - suffix(word[i], 1)
  - suffix(word[i], 2)
  - suffix(word[i], 3)
  - suffix(word[i], 4)
  # Its neighbours
  - word[i-2]
  - word[i-1]
  - word[i+1]
  - word[i+2]
  - suffix(word[i-1], 1)
  - suffix(word[i+1], 1)
  - suffix(word[i-1], 3)
  - suffix(word[i+1], 3)
  - shape[i-1], shape[i]
  - shape[i], shape[i+1]
  - len(word[i-1]), len(word[i]), len(word[i+1])
  # Pairs, most of which occur once and teach nothing
  - {feature: 'word[i-1], word[i]', min_count: 2}
  - {feature: 'word[i], word[i+1]', min_count: 2}
  - {feature: 'word[i-1], word[i+1]', min_count: 2}
  - {feature: 'word[i+1], word[i+2]', min_count: 2}
  - {feature: 'word[i], word[i+2]', min_count: 2}
  - {feature: 'word[i-1], suffix(word[i], 2)', min_count: 2}
  - {feature: 'suffix(word[i], 2), word[i+1]', min_count: 2}
  - {feature: 'suffix(word[i-1], 2), word[i]', min_count: 2}
  - {feature: 'word[i], suffix(word[i+1], 2)', min_count: 2}
  - {feature: 'word[i-1], shape[i]', min_count: 2}
  - {feature: 'word[i], shape[i+1]', min_count: 2}
  # jieba's tags
  - pos[i-1]
  - pos[i]
  - pos[i+1]
  - pos[i], len(word[i])
  - pos[i-1], pos[i]
  - pos[i], pos[i+1]
  - {feature: 'pos[i-1], word[i]', min_count: 2}
  - {feature: 'word[i], pos[i+1]', min_count: 2}
