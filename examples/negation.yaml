# Single words, and one rule for each language: a positive word right after "not" counts towards the label -1.
features:
  - word[i]
  - name: negated praise
    feature: word[i]=='not' and word[i+1]∈positive_words ∧ y=−1
    fires_on: [I am not happy, She isn’t happy]
    not_on: [I am happy, not bad]
  - name: 否定的好评
    feature: word[i]=='不' 且 word[i+1]∈positive_words 且 y=−1
    fires_on: [我不高兴, 质量不好]
    not_on: [我很高兴, 质量不错]
