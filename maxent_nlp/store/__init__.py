"""Where featurised examples are kept: in memory, on disk or on Dask workers."""
