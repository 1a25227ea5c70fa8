# Several texts that together make one example, such as a title and a body. Each word counts wherever it stands, as in
# the default, and once more for its own field.
extends: default
features:
  - name: words by field
    feature: field[i], word[i]
    min_count: 2
