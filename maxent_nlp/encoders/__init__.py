"""Pretrained encoders: their files, the torch back end, the cache of vectors, and the head that scores them."""
