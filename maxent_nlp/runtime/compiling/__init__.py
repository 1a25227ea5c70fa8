"""Turning kernels into machine code: with numba, through a cache, in the background and on other cores.

Nothing here is imported until a process needs compiled code.
"""
