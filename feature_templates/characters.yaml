# Tagging by character: Chinese word segmentation and named entities.
segmenter: char
features:
  - y[i-1]
  - word[i]
  - word[i-1]
  - word[i+1]
  - word[i-2]
  - word[i+2]
  - word[i-2], word[i-1]
  - word[i-1], word[i]
  - word[i], word[i+1]
  - word[i+1], word[i+2]
  - word[i-1], word[i+1]
  - shape[i-1], shape[i], shape[i+1]
  - word[i] == word[i-1]
  - word[i] == word[i-2]
