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
  # jieba's dictionary knows words that the corpus lacks. These are unused on a corpus with no Chinese.
  - jieba_place[i]
  - jieba_place[i], jieba_tag[i]
  - jieba_place[i], jieba_word[i]
  - jieba_place[i], word[i]
  - jieba_place[i-1], jieba_place[i], jieba_place[i+1]
  - jieba_place[i], jieba_tag[i-1], jieba_tag[i]
  - jieba_place[i], jieba_tag[i], jieba_tag[i+1]
  - jieba_place[i], jieba_word[i-1]
  - jieba_place[i], jieba_word[i+1]
  - jieba_place[i], jieba_tag[i], len(jieba_word[i])
