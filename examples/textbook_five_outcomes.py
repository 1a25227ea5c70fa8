"""Five outcomes, as evenly as the constraints allow (Li Hang, Statistical Learning Methods, chapter 6)."""

from fractions import Fraction

from maxent_nlp import entropy, maximum_entropy

for title, constraints in ("No constraint", {}), ("P(A) + P(B) = 3/10", {("A", "B"): 3 / 10}):
    p = maximum_entropy("ABCDE", constraints)
    fractions = ", ".join(str(Fraction(value).limit_denominator(10**6)) for value in p.values())
    print(f"{title}: {fractions}; entropy {entropy(p):.6f}")
