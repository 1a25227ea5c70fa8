"""Generalised iterative scaling on the 14 play-tennis days: observed pairs, no prior, no correction feature."""

from pathlib import Path

from maxent_nlp import Classifier, read_corpus

days = read_corpus(Path(__file__).resolve().parent.parent / "corpora" / "play_tennis.tsv")
model = Classifier("tokens", trainer="gis", l2=0, pairs="observed", tol=0.01).fit(days)
print(f"{len(model.constraints(days))} features, {len(model.history_)} iterations")
for label, day in ("no", "sunny hot high FALSE"), ("yes", "overcast hot high FALSE"), ("yes", "sunny cool high TRUE"):
    p = dict(zip(model.classes_, model.predict_proba(day), strict=True))[label]
    print(f"P({label} | {day}) = {p:.6f}" if p > 1e-3 else f"P({label} | {day}) = {p:.3e}")
