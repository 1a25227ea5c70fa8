"""The engine, which runs a flat program over a batch of tokens. It knows nothing of the template language.

A `Program` has steps, which fill columns, and routines of instructions, which read the columns and list records. The
walk then turns the records into rows of features. `print(program)` shows all of a program.

Read the modules in this order: `program`, `space`, `steps`, `instructions`, `records`, `walking` and `machine`.
"""
