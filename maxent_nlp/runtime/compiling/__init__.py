"""Turning kernels into machine code: with numba, through a cache, in the background and on other cores.

Nothing here is imported until a process needs compiled code.
"""

from maxent_nlp.runtime.compiling import locks  # noqa: F401  (they must be in place before any thread starts)
