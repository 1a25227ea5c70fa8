"""One pass of dual coordinate ascent over a shard.

A row's dual is a distribution q over labels, and w = centre + step · Σ_rows weight · (f(x, y) - E_q f(x, ·)), where
`step` is a weight's variance over l2. Given the row's scores z and old dual q⁰, the best q maximises

    H(q) + q·z - ½ Σ_k a_k (q_k - q⁰_k)²,    a_k = weight · Σ step · f(x, k)².

The passes return the rows' loss and their share of the duality gap, Σ weight · KL(q⁰ ‖ softmax z), each as it was
just before the row's step. They begin with the six arguments of `sparse_arrays`, and then these:

    targets, row_weights  (n_rows,)
    soft_targets          empty, or the rows' target distributions end to end
    order                 the rows to visit
    duals                 (n_rows, n_labels), updated in place
    curvatures            (n_rows,), which receives each row's a at its true label
    skip_below            a row whose KL is under this is left alone, so ∞ only measures
    listed                (n_listed,), updated in place. A listed weight is stored unclipped, and reads as 0 when it is
                          on the wrong side of its sign
    listed_steps, signs   (n_listed,)
    listed_sums           (n_listed,), scratch that is all zeros between rows

In the loops, j is a column, x its value, k a label and m a listed weight. `* 1.0` widens a float32.
"""

import math

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.prefetching import prefetch

PADDING = 3  # zero entries after a row's dense ones, so that they can be read four at a time

_TINY = 1e-300
_LOG_ZERO = -1e3  # stands for log 0
_PREFETCHED_ENTRIES = 256
_CACHED_WEIGHTS = 8_000_000  # with more, fetching a row's weights a turn ahead saves a third of a pass
_PREFETCH_STRIDE = 8  # entries; a cache line holds at least this many
_MAX_BINARY_STEPS, _MAX_MULTICLASS_STEPS = 60, 40  # of Newton's method
_SHORT_STEP = 0.3  # in log odds; after a Newton step this short, the binary solver stops
_SMALL_ERROR = 0.1  # the multiclass solver stops when its weighted sum of squared steps is under this


@kernel
def binary_pass(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    targets: Array, soft_targets: Array, row_weights: Array, order: Array, duals: Array, curvatures: Array,
    skip_below: float, listed: Array, listed_steps: Array, signs: Array, listed_sums: Array, dense: Array,
) -> tuple[float, float]:  # fmt: skip
    """Run a pass with two labels. `dense` holds w[j, 1] - w[j, 0] at 2j, and that difference's step at 2j + 1."""
    n_dense = len(dense) // 2
    loss = gap = 0.0
    for turn, row in enumerate(order):
        _prefetch_next_row(starts, columns, values, order, turn)
        first, stop = starts[row] & INDEX, starts[row + 1] & INDEX

        # `score` is the lead of label 1, and `norm` is Σ step · (f(x, 1) - f(x, 0))².
        score = norm = 0.0
        first_listed = stop
        for entry in range(first, stop):
            j, x = columns[entry] & INDEX, values[entry] * 1.0
            if j < n_dense:
                score += x * dense[2 * j]
                norm += x * x * dense[2 * j + 1]
            else:
                first_listed = min(first_listed, entry)
        for entry in range(first_listed, stop):
            j, x = columns[entry] - n_dense, values[entry] * 1.0
            if j < 0:
                continue
            for cell in range(cell_starts[j], cell_starts[j + 1]):
                m = cell_weights[cell]
                signed_x = x * (2 * cell_labels[cell] - 1)
                if listed[m] * signs[m] >= 0:
                    score += signed_x * listed[m]
                # The cells of a shared weight are added first, and then squared.
                norm += listed_steps[m] * signed_x * (signed_x + 2 * listed_sums[m])
                listed_sums[m] += signed_x

        # q is the dual of the wrong label, and z that label's lead.
        weight = row_weights[row]
        wrong = 1 - targets[row]
        wrong_sign = 2 * wrong - 1
        z = wrong_sign * score
        a = weight * max(norm, 0.0)
        q = duals[row, wrong] * 1.0
        log_q, log_rest = math.log(max(q, _TINY)), math.log(max(1 - q, _TINY))
        row_loss = max(z, 0.0) + math.log(1 + math.exp(-abs(z)))
        divergence = q * (log_q - z) + (1 - q) * log_rest + row_loss
        if len(soft_targets):
            row_loss -= z * soft_targets[2 * row + wrong]
        loss += weight * row_loss
        gap += weight * divergence
        curvatures[row] = a / 2

        change = 0.0  # in the residual of label 1
        if divergence > skip_below:
            duals[row, wrong] = _solve_binary(z + a * q, a, log_q - log_rest, q)
            duals[row, 1 - wrong] = 1.0 - duals[row, wrong]
            change = wrong_sign * weight * (q - duals[row, wrong])
            for entry in range(first, stop):
                j = columns[entry] & INDEX
                if j < n_dense:
                    dense[2 * j] += change * values[entry] * dense[2 * j + 1]
        for entry in range(first_listed, stop):  # a skipped row must clear its sums too
            j = columns[entry] & INDEX
            if j >= n_dense:
                for cell in range(cell_starts[j - n_dense], cell_starts[j - n_dense + 1]):
                    m = cell_weights[cell]
                    listed[m] += change * listed_steps[m] * listed_sums[m]
                    listed_sums[m] = 0.0
    return loss, gap


@inlined
def _solve_binary(b: float, a: float, t: float, q: float) -> float:
    """Return the q = σ(t) with t + a·q = b, by Newton's method from `t` and its `q`.

    The equation is mirrored so that its root is negative. The left side is then convex, and iterates that are kept
    under min(b, 0) converge. The error left after a short step is a small share of that step, which costs the ascent
    nothing.
    """
    is_mirrored = b > a / 2
    if is_mirrored:
        b, t, q = a - b, -t, 1 - q
    ceiling = min(b, 0.0)
    step = ceiling - t if t > ceiling else min((b - t - a * q) / (1 + a * q * (1 - q)), ceiling - t)
    for _ in range(_MAX_BINARY_STEPS):
        t += step
        odds = math.exp(t)
        q = odds / (1 + odds)
        step = min((b - t - a * q) / (1 + a * q * (1 - q)), ceiling - t)
        if abs(step) < _SHORT_STEP:
            q += q * (1 - q) * step
            break
    return 1 - q if is_mirrored else q


@kernel
def multiclass_pass(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    targets: Array, soft_targets: Array, row_weights: Array, order: Array, duals: Array, curvatures: Array,
    skip_below: float, listed: Array, listed_steps: Array, signs: Array, listed_sums: Array,
    dense: Array, dense_steps: Array, n_sparse: int, has_shared_weights: bool,
    row_columns: Array, row_values: Array, listed_entries: Array,
    moved_labels: Array, by_label: Array, z: Array, a: Array, t: Array, q: Array,
) -> tuple[float, float]:  # fmt: skip
    """Run a pass with any number of labels. `dense` is (n_dense, n_labels), and `dense_steps` is (n_dense,).

    The last nine arguments are scratch: three as long as a row plus PADDING, then six with a number for each label.
    `row_values` and `by_label` have the type of `dense`, so that float32 label loops run at full vector width.
    """
    n_labels = dense.shape[1]
    loss = gap = 0.0
    for turn, row in enumerate(order):
        _prefetch_next_row(starts, columns, values, order, turn)
        if len(dense) * n_labels > _CACHED_WEIGHTS:
            _prefetch_next_row(starts, columns, values, order, turn + 1)
            _prefetch_next_weights(starts, columns, order, turn, dense, dense_steps)
        weight = row_weights[row]

        # Compute the row's scores z and curvatures a.
        n_entries, n_listed, norm = _split_row(
            row, starts, columns, values, dense, dense_steps, n_sparse, row_columns, row_values, listed_entries
        )
        _dense_scores(dense, row_columns, row_values, n_entries, by_label)
        norm += _add_sparse_scores(
            row, starts, columns, values, cell_starts, cell_labels, n_sparse, listed, listed_steps, by_label
        )
        for k in range(n_labels):
            z[k] = by_label[k]
            a[k] = weight * norm
        _add_listed_terms(
            columns, values, cell_starts, cell_labels, cell_weights, listed_entries, n_listed, len(dense),
            listed, listed_steps, signs, listed_sums, has_shared_weights, weight, z, a,
        )  # fmt: skip

        # Measure its loss and its share of the gap.
        _log_softmax(z, n_labels)
        divergence = _load_dual(duals, row, z, t, q)
        if len(soft_targets):
            for k in range(n_labels):
                loss -= weight * z[k] * soft_targets[row * n_labels + k]
        else:
            loss -= weight * z[targets[row]]
        gap += weight * divergence
        curvatures[row] = a[targets[row]]
        if divergence <= skip_below:
            continue

        # Move its dual, and the weights with it. From here on, `by_label` is the change in the row's residuals.
        _solve_multiclass(z, a, t, q)
        n_moved = _store_dual(duals, row, q, a, weight, skip_below, moved_labels, by_label)
        _update_dense(dense, dense_steps, row_columns, row_values, n_entries, moved_labels, n_moved, by_label)
        _update_listed(
            columns, values, cell_starts, cell_labels, cell_weights, listed_entries, n_listed, len(dense),
            listed, listed_steps, by_label,
        )  # fmt: skip
        _update_sparse(
            row, starts, columns, values, cell_starts, cell_labels, n_sparse, listed, listed_steps, row_values, by_label
        )
    return loss, gap


@kernel
def shortlist_pass(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    targets: Array, soft_targets: Array, row_weights: Array, order: Array, duals: Array, curvatures: Array,
    skip_below: float, listed: Array, listed_steps: Array, signs: Array, listed_sums: Array,
    dense: Array, dense_steps: Array, n_sparse: int, has_shared_weights: bool,
    row_columns: Array, row_values: Array, listed_entries: Array,
    moved_labels: Array, by_label: Array, z: Array, a: Array, t: Array, q: Array,
    shortlists: Array, labels: Array, short_z: Array, short_a: Array,
) -> tuple[float, float]:  # fmt: skip
    """Run a pass as `multiclass_pass` does, but with duals[row, i] standing for the label shortlists[row, i].

    The softmax, and so the loss and the gap, cover only the row's shortlist. There are no soft targets. The last
    three arguments are scratch, as long as a shortlist.
    """
    n_labels, length = dense.shape[1], duals.shape[1]
    short_t, short_q = t[:length], q[:length]
    loss = gap = 0.0
    for row in order:
        weight = row_weights[row]
        n_entries, n_listed, norm = _split_row(
            row, starts, columns, values, dense, dense_steps, n_sparse, row_columns, row_values, listed_entries
        )
        _dense_scores(dense, row_columns, row_values, n_entries, by_label)
        norm += _add_sparse_scores(
            row, starts, columns, values, cell_starts, cell_labels, n_sparse, listed, listed_steps, by_label
        )
        for k in range(n_labels):
            z[k] = by_label[k]
            a[k] = weight * norm
        _add_listed_terms(
            columns, values, cell_starts, cell_labels, cell_weights, listed_entries, n_listed, len(dense),
            listed, listed_steps, signs, listed_sums, has_shared_weights, weight, z, a,
        )  # fmt: skip

        true_score = z[targets[row]]
        divergence = _renew_shortlist(shortlists[row], duals[row], z, a, labels, short_z, short_a, short_q)
        _log_softmax(short_z, length)
        divergence = max(divergence + true_score - short_z[0], 0.0)  # the last two terms are log Z
        loss -= weight * short_z[0]
        gap += weight * divergence
        curvatures[row] = short_a[0]
        if divergence <= skip_below:
            continue

        for i in range(length):
            short_t[i] = math.log(short_q[i]) if short_q[i] > 0 else _LOG_ZERO
        _solve_multiclass(short_z, short_a, short_t, short_q)
        n_moved = _store_shortlist(shortlists[row], duals[row], labels, short_q, weight, moved_labels, by_label)
        _update_dense(dense, dense_steps, row_columns, row_values, n_entries, moved_labels, n_moved, by_label)
        _update_listed(
            columns, values, cell_starts, cell_labels, cell_weights, listed_entries, n_listed, len(dense),
            listed, listed_steps, by_label,
        )  # fmt: skip
        _update_sparse(
            row, starts, columns, values, cell_starts, cell_labels, n_sparse, listed, listed_steps, row_values, by_label
        )
    return loss, gap


@inlined
def _renew_shortlist(
    old_labels: Array, old_q: Array, z: Array, a: Array, labels: Array, short_z: Array, short_a: Array, short_q: Array
) -> float:
    """Choose the labels to which a step would give most mass: those of the highest z + a·q⁰. The true one stays first.

    They go to `labels`, with their z, a and q⁰ in the last three arguments. Return Σ q⁰ (log q⁰ - z). This spoils `z`.
    """
    length = len(labels)
    total = 0.0
    for i in range(length):  # until the end, `short_z` holds z + a·q⁰
        k, mass = old_labels[i], old_q[i] * 1.0
        total += mass * (math.log(max(mass, _TINY)) - z[k])
        labels[i], short_q[i], short_z[i] = k, mass, z[k] + a[k] * mass
        z[k] = -math.inf
    weakest = _weakest_rival(short_z)
    for k in range(len(z)):
        if z[k] > short_z[weakest]:
            labels[weakest], short_q[weakest], short_z[weakest] = k, 0.0, z[k]
            weakest = _weakest_rival(short_z)
    for i in range(length):
        short_a[i] = a[labels[i]]
        short_z[i] -= short_a[i] * short_q[i]
    return total


@inlined
def _weakest_rival(short_z: Array) -> int:
    weakest, lowest = 1, short_z[1]
    for i in range(2, len(short_z)):
        if short_z[i] < lowest:
            weakest, lowest = i, short_z[i]
    return weakest


@inlined
def _store_shortlist(
    shortlist: Array, dual: Array, labels: Array, q: Array, weight: float, moved_labels: Array, changes: Array
) -> int:
    """Replace a row's shortlist and dual by `labels` and `q`. The rest is as in `_store_dual`."""
    for k in range(len(changes)):
        changes[k] = 0.0
    total = 0.0
    for mass in q:
        total += mass
    for i in range(len(labels)):
        changes[shortlist[i]] += weight * dual[i]
        shortlist[i], dual[i] = labels[i], q[i] / total
        changes[labels[i]] -= weight * dual[i]
    n_moved = 0
    for k in range(len(changes)):
        if changes[k] != 0:
            moved_labels[n_moved] = k
            n_moved += 1
    return n_moved


@inlined
def _split_row(
    row: int, starts: Array, columns: Array, values: Array, dense: Array, dense_steps: Array, n_sparse: int,
    row_columns: Array, row_values: Array, listed_entries: Array,
) -> tuple[int, int, float]:  # fmt: skip
    """Copy a row's dense entries to `row_columns` and `row_values`, and the indices of the rest to `listed_entries`.

    Return how many there are of each kind, and Σ step · x² over the dense ones. Sparse entries are left out.
    """
    n_dense, n_labels = dense.shape
    n_entries = n_listed = 0
    norm = 0.0
    for entry in range(starts[row] & INDEX, starts[row + 1]):
        j = columns[entry] & INDEX
        if j < n_dense:
            row_columns[n_entries], row_values[n_entries] = j, values[entry]
            prefetch(dense, j * n_labels)
            prefetch(dense, j * n_labels + n_labels - 1)
            norm += dense_steps[j] * row_values[n_entries] * row_values[n_entries]
            n_entries += 1
        elif j >= n_sparse:
            listed_entries[n_listed] = entry
            n_listed += 1
    for i in range(n_entries, n_entries + PADDING):
        row_columns[i], row_values[i] = 0, 0.0
    return n_entries, n_listed, norm


@inlined
def _dense_scores(dense: Array, row_columns: Array, row_values: Array, n_entries: int, out: Array) -> None:
    """Set out[k] = Σ x · dense[j, k] over the row's dense entries."""
    n_labels = dense.shape[1]
    for k in range(n_labels):
        out[k] = 0.0
    for i in range(0, n_entries, 4):  # four columns at once overlap their cache misses
        j0, j1, j2, j3 = row_columns[i], row_columns[i + 1], row_columns[i + 2], row_columns[i + 3]
        x0, x1, x2, x3 = row_values[i], row_values[i + 1], row_values[i + 2], row_values[i + 3]
        for k in range(n_labels):
            out[k] += (x0 * dense[j0, k] + x1 * dense[j1, k]) + (x2 * dense[j2, k] + x3 * dense[j3, k])


@inlined
def _add_sparse_scores(
    row: int, starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, n_sparse: int,
    listed: Array, listed_steps: Array, z: Array,
) -> float:  # fmt: skip
    """Add the row's sparse columns to its scores `z`. Return their Σ step · x², which bounds any label's curvature."""
    norm = 0.0
    for entry in range(starts[row] & INDEX, starts[row + 1] if n_sparse else 0):
        j, x = columns[entry] & INDEX, values[entry]
        if j < n_sparse and cell_starts[j] < cell_starts[j + 1]:
            first = cell_starts[j] & INDEX
            norm += listed_steps[first] * x * x
            if cell_starts[j + 1] - first == len(z):  # it has every label, in order, so this runs at vector speed
                for k in range(len(z)):
                    z[k] += x * listed[first + k]
            else:
                for cell in range(first, cell_starts[j + 1]):
                    z[cell_labels[cell & INDEX] & INDEX] += x * listed[cell & INDEX]
    return norm


@inlined
def _add_listed_terms(
    columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    listed_entries: Array, n_listed: int, n_dense: int, listed: Array, listed_steps: Array, signs: Array,
    listed_sums: Array, has_shared_weights: bool, weight: float, z: Array, a: Array,
) -> None:  # fmt: skip
    """Add the row's listed cells to its scores `z` and its curvatures `a`.

    Cells that share a weight are bounded by Cauchy-Schwarz: (Σ x δ)² ≤ Σ|x| · Σ|x| δ². `listed_sums` gets the Σ|x|.
    """
    if has_shared_weights:
        for i in range(n_listed):
            j, x = columns[listed_entries[i]] - n_dense, values[listed_entries[i]] * 1.0
            for cell in range(cell_starts[j], cell_starts[j + 1]):
                listed_sums[cell_weights[cell]] += abs(x)
    for i in range(n_listed):
        j, x = columns[listed_entries[i]] - n_dense, values[listed_entries[i]] * 1.0
        for cell in range(cell_starts[j], cell_starts[j + 1]):
            m, k = cell_weights[cell], cell_labels[cell]
            if listed[m] * signs[m] >= 0:
                z[k] += x * listed[m]
            a[k] += weight * listed_steps[m] * abs(x) * (listed_sums[m] if has_shared_weights else abs(x))
    if has_shared_weights:
        for i in range(n_listed):
            j = columns[listed_entries[i]] - n_dense
            for cell in range(cell_starts[j], cell_starts[j + 1]):
                listed_sums[cell_weights[cell]] = 0.0


@inlined
def _log_softmax(z: Array, n_labels: int) -> None:
    """Turn scores into log probabilities, in place."""
    top = z[0]
    for k in range(n_labels):
        top = max(top, z[k])
    total = 0.0
    for k in range(n_labels):
        total += math.exp(z[k] - top)
    log_norm = top + math.log(total)
    for k in range(n_labels):
        z[k] -= log_norm


@inlined
def _load_dual(duals: Array, row: int, log_p: Array, t: Array, q: Array) -> float:
    """Copy the row's dual to `q`, and its logarithm to `t`. Return KL(q ‖ p)."""
    divergence = 0.0
    for k in range(duals.shape[1]):
        q[k] = duals[row, k]
        t[k] = math.log(q[k]) if q[k] > 0 else _LOG_ZERO
        divergence += q[k] * (t[k] - log_p[k])
    return divergence


@inlined
def _solve_multiclass(z: Array, a: Array, t: Array, q: Array) -> None:
    """Solve t_k + a_k q_k = z_k + a_k q⁰_k - τ and Σ q = 1, with t = log q, by Newton's method.

    `q` and `t` enter as the old dual and leave as the new one, not quite normalised. `z` enters as log p.
    """
    for k in range(len(q)):
        is_far = z[k] - t[k] > 1 or (t[k] - z[k] > 1 and a[k] * q[k] < 1)
        z[k] += a[k] * q[k]
        if is_far:  # restart from an upper bound on the root at τ = 0
            t[k] = min(z[k], 0.0)
            q[k] = math.exp(t[k])
            if a[k] * q[k] > 1:
                q[k] = min(q[k], max(z[k] + math.log(a[k]), 1.0) / a[k])
                t[k] = math.log(q[k])
    for _ in range(_MAX_MULTICLASS_STEPS):
        excess = -1.0  # Σ q - 1 after a linearised step with τ = 0
        slope = _TINY  # how fast that falls with τ
        for k in range(len(q)):
            sensitivity = q[k] / (1 + a[k] * q[k])
            excess += q[k] + sensitivity * (z[k] - t[k] - a[k] * q[k])
            slope += sensitivity
        tau = excess / slope
        error = 0.0
        for k in range(len(q)):
            step = (z[k] - t[k] - a[k] * q[k] - tau) / (1 + a[k] * q[k])
            damped_step = step
            if step > 0.5:  # q is exponential in the step only until a·q nears 1, and linear from there
                damped_step = max(math.log1p(step), min(step, -math.log1p(a[k]) - t[k]))
            last_q = q[k]
            t[k] += damped_step
            q[k] = math.exp(t[k])
            error += (1 + a[k]) * max(last_q, q[k]) * step * step
        if error < _SMALL_ERROR:
            break


@inlined
def _store_dual(
    duals: Array, row: int, q: Array, a: Array, weight: float, skip_below: float, moved_labels: Array, changes: Array
) -> int:
    """Move the row's dual to `q`. List the labels that moved in `moved_labels`, and return how many they are.

    Only labels whose change would show in the gap move, and they share the mass that the others leave.
    `changes` receives weight · (old dual - new dual).
    """
    n_labels = duals.shape[1]
    likeliest = 0
    for k in range(n_labels):
        if q[k] > q[likeliest]:
            likeliest = k
    n_moved = 0
    free_mass = 1.0
    moved_mass = 0.0
    for k in range(n_labels):
        larger = max(q[k], duals[row, k] * 1.0)
        effect = (q[k] - duals[row, k]) * (1 + a[k] * larger)
        changes[k] = 0.0
        if k == likeliest or effect * effect * n_labels > skip_below * larger:
            moved_labels[n_moved] = k
            n_moved += 1
            moved_mass += q[k]
        else:
            free_mass -= duals[row, k]
    for i in range(n_moved):
        k = moved_labels[i]
        old = duals[row, k] * 1.0
        duals[row, k] = q[k] * max(free_mass, 0.0) / moved_mass
        changes[k] = weight * (old - duals[row, k])
    return n_moved


@inlined
def _update_dense(
    dense: Array, dense_steps: Array, row_columns: Array, row_values: Array, n_entries: int,
    moved_labels: Array, n_moved: int, changes: Array,
) -> None:  # fmt: skip
    """Add step · x · changes[k] to dense[j, k] for the row's dense entries. This overwrites `row_values`."""
    n_labels = dense.shape[1]
    for i in range(n_entries):
        row_values[i] *= dense_steps[row_columns[i]]
    if n_moved <= 8 + n_labels // 16:  # a few single labels cost less than a vector loop over all of them
        for position in range(n_moved):
            k = moved_labels[position]
            change = changes[k]
            for i in range(n_entries):
                dense[row_columns[i], k] += row_values[i] * change
    else:
        for i in range(n_entries):
            j, x = row_columns[i], row_values[i]
            for k in range(n_labels):
                dense[j, k] += x * changes[k]


@inlined
def _update_listed(
    columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    listed_entries: Array, n_listed: int, n_dense: int, listed: Array, listed_steps: Array, changes: Array,
) -> None:  # fmt: skip
    """Add step · x · changes[k] to the weight of each of the row's listed cells."""
    for i in range(n_listed):
        j, x = columns[listed_entries[i]] - n_dense, values[listed_entries[i]] * 1.0
        for cell in range(cell_starts[j], cell_starts[j + 1]):
            change = changes[cell_labels[cell]]
            if change != 0:
                m = cell_weights[cell]
                listed[m] += x * listed_steps[m] * change


@inlined
def _update_sparse(
    row: int, starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, n_sparse: int,
    listed: Array, listed_steps: Array, row_values: Array, changes: Array,
) -> None:  # fmt: skip
    """Add step · x · changes[k] to the weight of each cell of the row's sparse columns. This spoils `row_values`."""
    for entry in range(starts[row] & INDEX, starts[row + 1] if n_sparse else 0):
        j = columns[entry] & INDEX
        if j < n_sparse and cell_starts[j] < cell_starts[j + 1]:
            first = cell_starts[j] & INDEX
            row_values[0] = values[entry] * listed_steps[first]  # narrows it to the type of the weights
            factor = row_values[0]
            if cell_starts[j + 1] - first == len(changes):
                for k in range(len(changes)):
                    listed[first + k] += factor * changes[k]
            else:
                for cell in range(first, cell_starts[j + 1]):
                    listed[cell & INDEX] += factor * changes[cell_labels[cell & INDEX] & INDEX]


@inlined
def _prefetch_next_row(starts: Array, columns: Array, values: Array, order: Array, turn: int) -> None:
    """Ask for the next row's entries. The order is random, so the processor cannot foresee them."""
    row = order[min(turn + 1, len(order) - 1)]
    for entry in range(starts[row], min(starts[row + 1], starts[row] + _PREFETCHED_ENTRIES), _PREFETCH_STRIDE):
        prefetch(columns, entry)
        prefetch(values, entry)


@inlined
def _prefetch_next_weights(starts: Array, columns: Array, order: Array, turn: int, dense: Array, steps: Array) -> None:
    """Ask for the dense weights and the steps of the next row, whose entries were asked for a turn ago."""
    row = order[min(turn + 1, len(order) - 1)]
    for entry in range(starts[row] & INDEX, starts[row + 1]):
        prefetch(dense, columns[entry] * dense.shape[1])
        prefetch(steps, columns[entry])


@kernel
def weighted_squares(table: Array, width: int, means: Array, precisions: Array) -> float:
    """Return Σ precision · (weight - mean)² over the first `width` numbers of each row of `table`.

    `precisions` has a number for each row. `means` is flat, or empty for all zeros.
    """
    total = 0.0
    for j in range(len(precisions)):
        squares = 0.0
        for k in range(width):
            deviation = table[j, k] * 1.0
            if len(means):
                deviation -= means[j * width + k]
            squares += deviation * deviation
        total += squares * precisions[j]
    return total
