"""Stochastic dual coordinate ascent (SDCA).

Each row has a dual: a distribution q over the labels. The duals imply the weights,

    w = mean + step · residual_sum,    residual_sum = Σ_rows weight · (f(x, y) - E_q f(x, ·)),

where a weight's step is its prior variance over l2. At the optimum, each q is the model's p(y | x).

`ascent.py` runs the passes and decides when to stop. `passes.py` has the kernels of one pass, and `weights.py` and
`duals.py` what they work on. `proximal.py` handles the columns whose prior is weak.
"""
