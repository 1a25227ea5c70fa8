"""The command line: arguments in, text out.

Each command is a module with two functions. `add_arguments(parser)` declares its options, and `run(arguments)` calls
the library and prints the result. `main.py` lists the commands.
"""
