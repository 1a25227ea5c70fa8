"""The compiler's back end, which turns checked template trees into the engine's instructions."""
