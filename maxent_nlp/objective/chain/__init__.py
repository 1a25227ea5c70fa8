"""The linear-chain CRF: its weights, its likelihood and its decoding."""
