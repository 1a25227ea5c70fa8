"""Results to the tables of docs/benchmarks.md, each between its two marker comments, and to its plot."""

import re
from pathlib import Path
from statistics import mean

from few_labels import PER_LABEL, SIZES

DOCS = Path(__file__).resolve().parent.parent / "docs"
SYSTEMS = ["default", "fast", "sklearn words", "sklearn chars", "fastText"]
OURS, LBFGS, PERCEPTRON = "maxent_nlp", "CRFsuite L-BFGS", "CRFsuite perceptron"
RATES = {"tokens_per_second": 5, "tokens_per_second_on_train": 5, "tokens_per_second_alone": 3}  # and their targets


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def ratio(value, target):
    """Italics mark a miss."""
    return f"{value:.1f}×" if value >= target else f"*{value:.2f}×*"


def accuracy(results):
    corpora = results["classification"]

    def lead(figures):
        return figures["default"]["accuracy"] - max(figures[peer]["accuracy"] for peer in SYSTEMS[2:])

    rows = [[name, *(f"{f[s]['accuracy']:.1f}" for s in SYSTEMS), f"{lead(f):+.1f}"] for name, f in corpora.items()]
    means = [f"{mean(f[system]['accuracy'] for f in corpora.values()):.1f}" for system in SYSTEMS]
    rows.append(["mean", *means, f"{mean(map(lead, corpora.values())):+.2f}"])
    return table(["Corpus", *SYSTEMS, "default over the best peer"], rows)


def _timings(results, measure, scale, digits, comparisons):
    rows = [
        [name, *(f"{figures[system][measure] * scale:,.{digits}f}" for system in SYSTEMS)]
        + [ratio(figures[peer][measure] / figures[ours][measure], target) for ours, peer, target in comparisons]
        for name, figures in results["classification"].items()
    ]
    return table(["Corpus", *SYSTEMS, *(f"{ours} against {peer} ({n}×)" for ours, peer, n in comparisons)], rows)


def fit(results):
    return _timings(results, "fit", 1, 2, [("default", "sklearn chars", 5), ("fast", "fastText", 2)])


def batch(results):
    return _timings(results, "batch", 1e6, 1, [("default", "sklearn chars", 5), ("fast", "fastText", 2)])


def single(results):
    return _timings(results, "single", 1e6, 0, [("default", "fastText", 0.5), ("fast", "fastText", 2)])


def messy_text(results):
    rows = []
    for name, figures in results["messy_text"].items():
        default, fast, peer = figures["default"], figures["fast"], figures["fastText"]
        row = [name, " / ".join(f"{system['accuracy']:.1f}" for system in (default, fast, peer))]
        for measure, scale, digits, target in ("fit", 1, 2, 2), ("batch", 1e6, 1, 3), ("single", 1e6, 1, 2):
            times = " / ".join(f"{system[measure] * scale:.{digits}f}" for system in (fast, peer))
            row.append(f"{times} ({ratio(peer[measure] / fast[measure], target)})")
        rows.append([*row, f"{default['single'] * 1e6:.0f} ({ratio(peer['single'] / default['single'], 0.5)})"])
    times = ["Seconds to fit (2×)", "µs a text, batch (3×)", "µs a text, alone (2×)", "default, µs alone (0.5×)"]
    return table(["Corpus", "Accuracy: default / fast / fastText", *times], rows)


def aspects_and_pairs(results):
    plain, encoded = results["aspects_and_pairs"]["corpora"], results["aspects_and_pairs_fine_tuning"]
    systems = {
        "the default, on the whole or joined text": (plain, "one text"),
        "scikit-learn": (plain, "sklearn"),
        "`aspect` or `pair`": (plain, "ours"),
        "fine-tuned": (encoded, "fine-tuned"),
        "with `--encoder auto`": (encoded, "ours"),
    }
    of_aspects = [corpus for corpus in plain if corpus.startswith("aspects")]

    def with_mean(cells, average):
        return [*cells[: len(of_aspects)], average, *cells[len(of_aspects) :]]

    rows = []
    for name, (found, system) in systems.items():
        figures = [found[corpus][system]["accuracy"] for corpus in plain]
        rows.append([name, *(f"{x:.1f}" for x in with_mean(figures, mean(figures[: len(of_aspects)])))])
    return table(["Test accuracy, %", *with_mean(list(plain), "mean")], rows)


def aspects_and_pairs_speed(results):
    rows = []
    for name, figures in results["aspects_and_pairs"]["corpora"].items():
        ours, default, peer = figures["ours"], figures["one text"], figures["sklearn"]
        encoded = results["aspects_and_pairs_fine_tuning"][name]
        cpu = [encoded[system]["cpu"] for system in ("ours", "fine-tuned")]
        cells = [f"{ours['fit']:.2f}; {ours['batch'] * 1e6:.0f}; {ours['single'] * 1e6:.0f}"]
        for other, target in (default, 0.5), (peer, 2):
            cells.append("; ".join(ratio(other[time] / ours[time], target) for time in ("fit", "batch", "single")))
        rows.append([name, *cells, f"{cpu[0]:.0f}; {cpu[1]:,.0f}", ratio(cpu[1] / cpu[0], 5)])
    header = "Fit, s; batch and one a call, µs", "Against the default (0.5×)", "Against scikit-learn (2×)"
    return table(["Corpus", *header, "CPU s to fit: encoder; fine-tuned", "Against fine-tuning (5×)"], rows)


def title_and_body(results):
    found = results["aspects_and_pairs"]["title and body"]
    rows = [[name, f"{f['whole']:.1f}", f"{f['cut']:.1f}", f"`{f['preset']}`"] for name, f in found.items()]
    means = [f"{mean(f[figure] for f in found.values()):.1f}" for figure in ("whole", "cut")]
    return table(["Corpus", "The whole text", "A title and a body", "Preset chosen"], [*rows, ["mean", *means, ""]])


def slowest_call(results):
    calls = results["start_up"]["calls"].items()
    rows = [[model, f"{1e3 * slowest:.0f}", f"{1e6 * settled:,.0f}"] for model, (slowest, settled) in calls]
    return table(["Model", "Slowest call, ms", "Mean call at the end, µs"], rows)


def installs(results):
    found = results["start_up"]["installs"]
    with_numba = f"{found['numba, megabytes']:.0f}", f"{1e6 * found['numba, call']:,.0f}"
    rows = [
        [
            "small",
            f"{found['small, megabytes']:.0f}",
            f"{1e6 * found['small, call']:,.0f}",
            f"{found['small, start']:.2f}",
        ],
        ["with numba, cache empty", "", "", f"{found['empty cache']:.2f}"],
        ["with numba, cache filled", *with_numba, f"{found['writable']:.2f}"],
        ["the same, read-only", "", "", f"{found['read-only']:.2f}"],
    ]
    return table(["Install", "MB", "µs a call", "Seconds to import, load and warm up"], rows)


def processes(results):
    targets = {"train the sample, cold": 1, "train sst2, cold": 0.6, "train sst2": 2, "predict one line": 2}
    targets |= {"peak megabytes": 2, "peak megabytes, cold": 2, "train `fast` on 500,000 generated texts": 2}
    rows = [
        [
            job,
            f"{ours:,.2f}",
            f"{theirs:,.2f}",
            ratio(theirs / ours, targets.get(job, 0)),
            f"{targets[job]}×" if job in targets else "",
        ]
        for job, (ours, theirs) in results["processes"].items()
    ]
    return table(["Job", "maxent_nlp", "Peer", "Ratio", "Target"], rows)


def tagging(results):
    rows = []
    for row in results["tagging"]:
        ours = next(r for r in results["tagging"] if (r["corpus"], r["system"]) == (row["corpus"], OURS))
        cells = [f"{row['train_seconds']:.1f}"]
        cells += [f"{row[name]:,.0f}" for name in RATES]
        if row is not ours:
            cells[0] += f" ({ratio(row['train_seconds'] / ours['train_seconds'], 5 if row['system'] == LBFGS else 2)})"
            for n, (name, target) in enumerate(RATES.items(), 1):
                cells[n] += f" ({ratio(ours[name] / row[name], target)})"
        scores = [row["span_f1"] or row["accuracy"], row["unseen_word_accuracy"]]
        rows.append([row["corpus"], row["system"], *(f"{100 * score:.2f}" for score in scores), *cells])
    header = ["Corpus", "System", "Score", "Unseen words", "Seconds to train", "Tokens/s, test file"]
    return table([*header, "Tokens/s, training file", "Tokens/s, a call each"], rows)


def solvers(results):
    rows = [
        [
            task,
            ours,
            f"{1000.0 * seconds:.1f}",
            peer,
            f"{1000.0 * theirs:,.1f}",
            ratio(theirs / seconds, 100 if peer.startswith("NLTK") else 0),
        ]
        for task, ours, seconds, peer, theirs in results["solvers"]
    ]
    return table(["Task", "Trainer", "ms", "Peer", "ms", "Ratio"], rows)


def quality(results):
    found = results["quality"]
    rows = [[f"{corpus}, no training", f"{score:.1f}%"] for corpus, score in found["no corpus"].items()]
    rows += [
        [f"{corpus}, 100 training lines", f"{f['sentiment']:.1f}%, against scikit-learn's {f['sklearn']:.1f}%"]
        for corpus, f in found["few lines"].items()
    ]
    rows += [[f"{corpus}, calibration error", f"{error:.3f}"] for corpus, error in found["calibration"].items()]
    rows += [
        [f"chnsenticorp model, {name}", f"{f['bytes'] / 1e6:.2f} MB, {f['accuracy']:.1f}%"]
        for name, f in found["compression"].items()
    ]
    return table(["Measure", "Result"], rows)


def updating(results):
    changes = "nothing to learn", "batches of 10", "batches of 100", "old labels", "new label"
    rows = [
        [corpus, *(f"{f[name]:+.1f}" for name in changes), f"{f['update']:.2f}", f"{f['fit']:.2f}"]
        for corpus, f in results["updating"].items()
    ]
    return table(["Corpus", *changes, "update of 10, s", "fit, s"], rows)


def _by_corpus(rows):
    """From name → corpus → figure. A figure that is missing leaves its cell and the mean empty."""
    corpora = [*next(iter(rows.values()))]

    def cells(own):
        figures = [*map(own.get, corpora), mean(own.values()) if len(own) == len(corpora) else None]
        return ["" if figure is None else f"{figure:.1f}" for figure in figures]

    return table(["", *corpora, "mean"], [[name, *cells(own)] for name, own in rows.items()])


def encoder(results):
    found = results["encoder"]["classification"]
    return _by_corpus(
        {
            "held-out texts encoded, %": {corpus: 100 * f["asked"] for corpus, f in found.items()},
            "ms to predict a text, in a batch": {corpus: 1e3 * f["batch"] for corpus, f in found.items()},
            "ms for sentence-transformers to encode it": {corpus: 1e3 * f["library"] for corpus, f in found.items()},
        }
    )


def _beside(found, figures):
    """From corpus → system → figures."""
    systems = next(iter(found.values()))
    return _by_corpus(
        {
            f"{system}, {unit}": {corpus: factor * own[system][figure] for corpus, own in found.items()}
            for figure, unit, factor in figures
            for system in systems
            if figure in systems[system]
        }
    )


def fine_tuning(results):
    return _beside(results["fine_tuning"]["whole"], [("accuracy", "%", 1), ("cpu", "CPU seconds to fit", 1)])


def setfit(results):
    figures = ("accuracy", "%", 1), ("cpu", "CPU seconds to fit", 1), ("batch", "CPU µs to predict a text", 1e6)
    return _beside(results["fine_tuning"]["few"], figures)


def jobs(results):
    def cells(row):
        return [
            f"{row['size']:,}",
            "" if row["python"] is None else f"{row['python']:.1f}",
            f"{row['seconds']:.1f}",
            f"{row['megabytes']:,.0f}",
        ]

    rows = [[row["job"], *cells(row)] for row in results["jobs"]]
    return table(["Job, and what its size counts", "Size", "In Python, s", "Command, s", "Its peak MB"], rows)


def encoder_tagging(results):
    rows = [[corpus, f"{f['score']:.1f}", f"{f['seconds']:.0f}"] for corpus, f in results["encoder"]["tagging"].items()]
    return table(["Corpus", "Score", "Seconds to train"], rows)


def few_labels(results):
    plain, encoded, at = results["few_labels"]["corpora"], results["encoder"]["few"], SIZES.index(PER_LABEL)
    return _by_corpus(
        {
            "scikit-learn": {corpus: plain[corpus]["sklearn"][at] for corpus in encoded},
            "default": {corpus: plain[corpus]["default"][at] for corpus in encoded},
        }
        | {name: {corpus: f[name] for corpus, f in encoded.items()} for name in encoded["sst2"]}
    )


def pools(results):
    found = results["pools"]
    kinds = [kind for kind in found["sst2"] if kind != "no pool"]
    rows = [[corpus, *(f"{gains[kind]:+.1f}" for kind in kinds)] for corpus, gains in found.items()]
    return table(["Corpus", *kinds], rows)


def sizes(results):
    found = results["few_labels"]["corpora"]
    return _by_corpus(
        {size: {name: f["default"][n] - f["sklearn"][n] for name, f in found.items()} for n, size in enumerate(SIZES)}
    )


def review(results):
    found = results["few_labels"]
    rows = [[f"{corpus}, wrong labels found", f"{f['wrong labels']:.0f}%"] for corpus, f in found["corpora"].items()]
    rows += [
        [f"banking77, 770 more labels in {n} round(s)", f"{gain:+.1f} points"] for n, gain in found["next"].items()
    ]
    return table(["Measure", "Result"], rows)


def inputs(results):
    rows = [
        [name, f"{f['fit']:.2f}", f"{1e3 * f['load']:.0f}", f"{1e6 * f['batch']:,.1f}", f"{1e6 * f['single']:,.0f}"]
        for name, f in results["interfaces"]["inputs"].items()
    ]
    return table(["Training input", "fit, s", "load, ms", "µs a text, batch", "µs a text, alone"], rows)


def workbench(results):
    return table(["Job", "Seconds"], [[job, f"{s:.3f}"] for job, s in results["interfaces"]["workbench"].items()])


def scale(results):
    def remark(row):
        if "error" in row:
            return f"objective within {max(row['error'], 1e-16):.0e}" + ", a worker killed" * row["killed"]
        if row["case"] == "iteration":
            entries = f", {row['entries']:,.0f} entries" if "entries" in row else ""
            traffic = f", {row['traffic'] / 1e6:.0f} MB of traffic" if row["path"] == "dask" else ""
            return f"{row['gradient_seconds']:.2f} s a gradient{entries}{traffic}"
        if "seconds_ratio" in row:
            return f"{row['seconds_ratio']:.1f}× the time, {row['peak_mb_ratio']:.1f}× the memory"
        pairs = "" if row["pairs"] == "all" else f"{row['pairs']} pairs"
        return f"{row['pairs']} pairs, a file of {row['file_mb']:.0f} MB" if row["case"] == "small_labels" else pairs

    rows = [
        [
            r["case"],
            f"{r['texts']:,}",
            f"{r['labels']:,}",
            r["path"],
            f"{r['seconds']:.1f}",
            f"{r['peak_mb']:,.0f}",
            f"{r['accuracy']:.2f}",
            remark(r) + " (*missed*)" * (not r.get("met", True)),
        ]
        for r in results["scale"]
    ]
    return table(["Case", "Texts", "Labels", "Where", "Seconds", "Peak MB", "Accuracy", ""], rows)


def plot(results):
    from matplotlib.figure import Figure

    figure, corpora = Figure(figsize=(12, 7.5), layout="constrained"), results["classification"]
    panels = figure.subplots(3, 4).ravel()
    styles = [("#0b5cd5", "o"), ("#5aa9f0", "o"), ("#d98a2b", "s"), ("#b4530a", "s"), ("#666666", "^")]
    for panel, (name, figures) in zip(panels, corpora.items(), strict=False):
        for system, (colour, marker) in zip(SYSTEMS, styles, strict=True):
            panel.scatter(figures[system]["fit"], figures[system]["accuracy"], 60, colour, marker=marker, label=system)
        panel.set(title=name, xscale="log", xlim=(0.02, 80))
        panel.margins(y=0.15)
        panel.grid(alpha=0.25)
    panels[-1].axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False, fontsize=12)
    figure.supxlabel("seconds from file to fitted model")
    figure.supylabel("test accuracy, %")
    figure.savefig(DOCS / "images" / "accuracy-time.png", dpi=80)


def write(results):
    text = (DOCS / "benchmarks.md").read_text("utf-8")
    of_peers = accuracy, fit, batch, single, processes, tagging, solvers, encoder, encoder_tagging, few_labels, sizes
    of_start_up = slowest_call, installs
    of_our_own = pools, fine_tuning, setfit, review, quality, updating, inputs, workbench, jobs, scale
    of_several_texts = aspects_and_pairs, aspects_and_pairs_speed, title_and_body
    for make in *of_peers, *of_several_texts, messy_text, *of_start_up, *of_our_own:
        start = f"<!-- {make.__name__} -->"
        text = re.sub(f"{start}.*?<!-- end -->", f"{start}\n\n{make(results)}\n\n<!-- end -->", text, flags=re.DOTALL)
    (DOCS / "benchmarks.md").write_text(text, "utf-8")
    plot(results)
