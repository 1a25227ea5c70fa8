"""One module for each training algorithm. `registry.py` lists them, and says how to add one."""
