"""From examples to tokens: repairing, splitting and normalising text, and the values that templates read from tokens.

Start at `tokenizer.py`, which turns a batch into `Tokens`. To add a token value, see `values.py`.
"""
