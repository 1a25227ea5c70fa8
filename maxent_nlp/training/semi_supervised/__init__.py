"""Learning from a pool of unlabelled texts as well as from labelled examples."""
