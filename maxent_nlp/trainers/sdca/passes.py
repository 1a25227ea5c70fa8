"""One pass of dual coordinate ascent over a shard.

A row's dual is a distribution q over labels, and w = centre + step · Σ_rows weight · (f(x, y) - E_q f(x, ·)), where
`step` is a weight's variance over l2. Given the row's scores z and old dual q⁰, the best q maximises

    H(q) + q·z - ½ Σ_k a_k (q_k - q⁰_k)²,    a_k = weight · Σ step · f(x, k)².

Both kernels return the rows' loss and their share of the duality gap, Σ weight · KL(q⁰ ‖ softmax z), each as it was
just before the row's step. A row whose KL is under `skip` is left alone, so `skip=inf` only measures.
`soft` is empty, or holds the rows' target distributions end to end.
A listed weight is stored unclipped, and reads as 0 when it is on the wrong side of its sign.
"""

import math

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.prefetching import prefetch

_TINY = 1e-300
_PREFETCHED_ENTRIES = 256


@inlined
def _prefetch_ahead(starts: Array, columns: Array, values: Array, order: Array, turn: int) -> None:
    """The order is random, so the processor cannot foresee the next row."""
    row = order[min(turn + 1, len(order) - 1)]
    for entry in range(starts[row], min(starts[row + 1], starts[row] + _PREFETCHED_ENTRIES), 8):
        prefetch(columns, entry)
        prefetch(values, entry)


@kernel
def binary_pass(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    targets: Array, soft: Array, row_weights: Array, order: Array, duals: Array, curvatures: Array, skip: float,
    listed: Array, listed_steps: Array, signs: Array, sums: Array, dense: Array,
) -> tuple[float, float]:  # fmt: skip
    """`dense` holds w[j, 1] - w[j, 0] at 2j, and that difference's step beside it. `sums` is zeroed scratch."""
    n_dense = len(dense) // 2
    loss = gap = 0.0
    for turn, row in enumerate(order):
        _prefetch_ahead(starts, columns, values, order, turn)
        first, end = starts[row] & INDEX, starts[row + 1] & INDEX
        score, norm, first_listed = 0.0, 0.0, end
        for entry in range(first, end):
            j, x = columns[entry] & INDEX, values[entry] * 1.0
            if j < n_dense:
                score += x * dense[2 * j]
                norm += x * x * dense[2 * j + 1]
            else:
                first_listed = min(first_listed, entry)
        for entry in range(first_listed, end):
            j, x = columns[entry] - n_dense, values[entry] * 1.0
            if j < 0:
                continue
            for cell in range(cell_starts[j], cell_starts[j + 1]):
                m, signed = cell_weights[cell], x * (2 * cell_labels[cell] - 1)
                if listed[m] * signs[m] >= 0:
                    score += signed * listed[m]
                norm += listed_steps[m] * signed * (signed + 2 * sums[m])  # a shared weight's cells add, then square
                sums[m] += signed

        # q is the dual of the wrong label, and z that label's lead.
        wrong, weight = 1 - targets[row], row_weights[row]
        side = 2 * wrong - 1
        z, old, a = side * score, duals[row, wrong] * 1.0, weight * max(norm, 0.0)
        log_q, log_rest = math.log(max(old, _TINY)), math.log(max(1 - old, _TINY))
        row_loss = max(z, 0.0) + math.log(1 + math.exp(-abs(z)))
        divergence = old * (log_q - z) + (1 - old) * log_rest + row_loss
        loss += weight * (row_loss - z * soft[2 * row + wrong] if len(soft) else row_loss)
        gap += weight * divergence
        curvatures[row] = a / 2
        move = 0.0
        if divergence > skip:
            duals[row, wrong] = _solve_binary(z + a * old, a, log_q - log_rest, old)
            duals[row, 1 - wrong] = 1.0 - duals[row, wrong]
            move = side * weight * (old - duals[row, wrong])
            for entry in range(first, end):
                j = columns[entry] & INDEX
                if j < n_dense:
                    dense[2 * j] += move * values[entry] * dense[2 * j + 1]
        for entry in range(first_listed, end):
            j = columns[entry] & INDEX
            if j >= n_dense:
                for cell in range(cell_starts[j - n_dense], cell_starts[j - n_dense + 1]):
                    m = cell_weights[cell]
                    listed[m] += move * listed_steps[m] * sums[m]
                    sums[m] = 0.0
    return loss, gap


@inlined
def _solve_binary(b: float, a: float, t: float, q: float) -> float:
    """The q = σ(t) with t + a·q = b, by Newton's method from `t` and its `q`.

    Mirrored so that the root is negative, the left side is convex, and iterates kept under min(b, 0) converge.
    The error left after a short step is a small share of that step, which costs the ascent nothing.
    """
    mirrored = b > a / 2
    if mirrored:
        b, t, q = a - b, -t, 1 - q
    ceiling = min(b, 0.0)
    step = ceiling - t if t > ceiling else min((b - t - a * q) / (1 + a * q * (1 - q)), ceiling - t)
    for _ in range(60):
        t += step
        odds = math.exp(t)
        q = odds / (1 + odds)
        step = min((b - t - a * q) / (1 + a * q * (1 - q)), ceiling - t)
        if abs(step) < 0.3:
            q += q * (1 - q) * step
            break
    return 1 - q if mirrored else q


@kernel
def multiclass_pass(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    targets: Array, soft: Array, row_weights: Array, order: Array, duals: Array, curvatures: Array, skip: float,
    listed: Array, listed_steps: Array, signs: Array, sums: Array, dense: Array, dense_steps: Array, shared: bool,
    js: Array, xs: Array, others: Array, moved: Array, narrow: Array, z: Array, a: Array, t: Array, q: Array,
) -> tuple[float, float]:  # fmt: skip
    """From `js` on, arguments are scratch: three as long as a row plus 3, the rest one number per label.

    `xs` and `narrow` have the type of `dense`, so that float32 label loops run at full vector width.
    """
    n_dense, n_labels = dense.shape
    loss = gap = 0.0
    for turn, row in enumerate(order):
        _prefetch_ahead(starts, columns, values, order, turn)
        n = n_others = 0
        norm, weight = 0.0, row_weights[row]
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            j = columns[entry] & INDEX
            if j < n_dense:
                js[n], xs[n] = j, values[entry]
                prefetch(dense, j * n_labels)
                prefetch(dense, j * n_labels + n_labels - 1)
                norm += dense_steps[j] * xs[n] * xs[n]
                n += 1
            else:
                others[n_others] = entry
                n_others += 1
        for e in range(n, n + 3):
            js[e], xs[e] = 0, 0.0
        for k in range(n_labels):
            narrow[k] = 0.0
        for e in range(0, n, 4):  # four columns at once overlap their cache misses
            j0, j1, j2, j3 = js[e], js[e + 1], js[e + 2], js[e + 3]
            x0, x1, x2, x3 = xs[e], xs[e + 1], xs[e + 2], xs[e + 3]
            for k in range(n_labels):
                narrow[k] += (x0 * dense[j0, k] + x1 * dense[j1, k]) + (x2 * dense[j2, k] + x3 * dense[j3, k])
        for k in range(n_labels):
            z[k], a[k] = narrow[k], weight * norm

        # Cells that share a weight are bounded by Cauchy-Schwarz: (Σ x δ)² ≤ Σ|x| · Σ|x| δ².
        for sweep in range(0 if shared else 1, 3 if shared else 2):
            for e in range(n_others):
                j, x = columns[others[e]] - n_dense, values[others[e]] * 1.0
                for cell in range(cell_starts[j], cell_starts[j + 1]):
                    m, k = cell_weights[cell], cell_labels[cell]
                    if sweep != 1:
                        sums[m] = sums[m] + abs(x) if sweep == 0 else 0.0
                        continue
                    if listed[m] * signs[m] >= 0:
                        z[k] += x * listed[m]
                    a[k] += weight * listed_steps[m] * abs(x) * (sums[m] if shared else abs(x))

        top, total, divergence = z[0], 0.0, 0.0
        for k in range(n_labels):
            top = max(top, z[k])
        for k in range(n_labels):
            total += math.exp(z[k] - top)
        top += math.log(total)
        for k in range(n_labels):
            z[k] -= top
            q[k] = duals[row, k]
            t[k] = math.log(q[k]) if q[k] > 0 else -1e3
            divergence += q[k] * (t[k] - z[k])
        if len(soft):
            for k in range(n_labels):
                loss -= weight * z[k] * soft[row * n_labels + k]
        else:
            loss -= weight * z[targets[row]]
        gap += weight * divergence
        curvatures[row] = a[targets[row]]
        if divergence <= skip:
            continue
        _solve_multiclass(z, a, t, q)

        # Only labels whose change would show in the gap move, and they share the mass that the others leave.
        likeliest = n_moved = 0
        for k in range(n_labels):
            if q[k] > q[likeliest]:
                likeliest = k
        room, mass = 1.0, 0.0
        for k in range(n_labels):
            larger = max(q[k], duals[row, k] * 1.0)
            effect = (q[k] - duals[row, k]) * (1 + a[k] * larger)
            narrow[k] = 0.0
            if k == likeliest or effect * effect * n_labels > skip * larger:
                moved[n_moved] = k
                n_moved += 1
                mass += q[k]
            else:
                room -= duals[row, k]
        for i in range(n_moved):
            k = moved[i]
            old = duals[row, k] * 1.0
            duals[row, k] = q[k] * max(room, 0.0) / mass
            narrow[k] = weight * (old - duals[row, k])

        for e in range(n):
            xs[e] *= dense_steps[js[e]]
        if n_moved <= 8 + n_labels // 16:
            for i in range(n_moved):
                k = moved[i]
                change = narrow[k]
                for e in range(n):
                    dense[js[e], k] += xs[e] * change
        else:
            for e in range(n):
                j0, x0 = js[e], xs[e]
                for k in range(n_labels):
                    dense[j0, k] += x0 * narrow[k]
        for e in range(n_others):
            j, x = columns[others[e]] - n_dense, values[others[e]] * 1.0
            for cell in range(cell_starts[j], cell_starts[j + 1]):
                if narrow[cell_labels[cell]] != 0:
                    listed[cell_weights[cell]] += x * listed_steps[cell_weights[cell]] * narrow[cell_labels[cell]]
    return loss, gap


@inlined
def _solve_multiclass(z: Array, a: Array, t: Array, q: Array) -> None:
    """Newton's method on t_k + a_k q_k = z_k + a_k q⁰_k - τ and Σ q = 1, with t = log q.

    `q` and `t` enter as the old dual and leave as the new one, not quite normalised. `z` enters as log p.
    """
    for k in range(len(q)):
        far = z[k] - t[k] > 1 or (t[k] - z[k] > 1 and a[k] * q[k] < 1)
        z[k] += a[k] * q[k]
        if far:  # restart from an upper bound on the root at τ = 0
            t[k] = min(z[k], 0.0)
            q[k] = math.exp(t[k])
            if a[k] * q[k] > 1:
                q[k] = min(q[k], max(z[k] + math.log(a[k]), 1.0) / a[k])
                t[k] = math.log(q[k])
    for _ in range(40):
        excess, slope, error = -1.0, _TINY, 0.0
        for k in range(len(q)):
            share = q[k] / (1 + a[k] * q[k])
            excess += q[k] + share * (z[k] - t[k] - a[k] * q[k])
            slope += share
        tau = excess / slope
        for k in range(len(q)):
            step = (z[k] - t[k] - a[k] * q[k] - tau) / (1 + a[k] * q[k])
            rise = step
            if step > 0.5:  # q is exponential in the step only until a·q nears 1, and linear from there
                rise = max(math.log1p(step), min(step, -math.log1p(a[k]) - t[k]))
            before = q[k]
            t[k] += rise
            q[k] = math.exp(t[k])
            error += (1 + a[k]) * max(before, q[k]) * step * step
        if error < 0.1:
            break


@kernel
def weighted_squares(table: Array, width: int, means: Array, precisions: Array) -> float:
    """Σ precision · (weight - mean)² over the first `width` numbers of each row. `means` is flat, or empty for 0."""
    total = 0.0
    for j in range(len(precisions)):
        squares = 0.0
        for k in range(width):
            offset = table[j, k] * 1.0 - means[j * width + k] if len(means) else table[j, k] * 1.0
            squares += offset * offset
        total += squares * precisions[j]
    return total
