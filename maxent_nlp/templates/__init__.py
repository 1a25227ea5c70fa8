"""The template language: reading a template file, and turning its expressions into checked trees.

`loader` reads a file. For each feature in it, `compiler` runs three stages: `tokenizer` splits the expression into
symbols, `parser` builds a tree, and `checker` resolves its names and checks its kinds. The result is a `TemplateFile`
(see `schema`) that holds the nodes of `tree`. Later, `binding` matches it to the labels and columns of a corpus.

`serialize` saves the checked trees with a model, so that prediction needs neither YAML nor the parser.
"""
