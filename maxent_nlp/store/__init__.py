"""Where featurised examples are kept: in memory, on disk or on Dask workers.

A *shard* is the feature matrix of one batch of examples, with their targets and weights. A *store* makes shards and
applies functions to them, so that training need not know where they are. For the stores on disk and on a cluster,
the examples first go into *parts*, which are files of a few batches each.
"""
