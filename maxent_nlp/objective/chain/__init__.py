"""The linear-chain CRF: its weights, its likelihood and its decoding.

A token's score has two parts. Its emission scores depend on its tag alone, and its edge scores on earlier tags too.
BOS stands for the tags before a sentence begins, and EOS for the tag after it ends. Both are numbered n_labels.
"""
