"""Examples in memory, wherever they came from: checked, numbered, batched and compared."""
