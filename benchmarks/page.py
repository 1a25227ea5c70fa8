"""Results to the tables of docs/benchmarks.md, each between its two marker comments, and to its plot."""

import re
from pathlib import Path
from statistics import mean

DOCS = Path(__file__).resolve().parent.parent / "docs"
SYSTEMS = ["default", "fast", "sklearn words", "sklearn chars", "fastText"]
OURS, LBFGS, PERCEPTRON = "maxent_nlp", "CRFsuite L-BFGS", "CRFsuite perceptron"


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
    return _timings(results, "single", 1e6, 0, [("default", "sklearn words", 3)])


def processes(results):
    targets = {"train the sample, cold": 1, "train sst2": 2, "predict one line": 2}
    targets |= {"peak megabytes": 2, "peak megabytes, cold": 2}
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
    return table(["Job", "maxent_nlp", "sklearn chars", "Ratio", "Target"], rows)


def tagging(results):
    rows = []
    for row in results["tagging"]:
        ours = next(r for r in results["tagging"] if (r["corpus"], r["system"]) == (row["corpus"], OURS))
        cells = [f"{row['train_seconds']:.1f}"]
        cells += [f"{row[name]:,.0f}" for name in ("tokens_per_second", "tokens_per_second_on_train")]
        if row is not ours:
            cells[0] += f" ({ratio(row['train_seconds'] / ours['train_seconds'], 5 if row['system'] == LBFGS else 2)})"
            for n, name in (1, "tokens_per_second"), (2, "tokens_per_second_on_train"):
                cells[n] += f" ({ratio(ours[name] / row[name], 5)})"
        scores = [row["span_f1"] or row["accuracy"], row["unseen_word_accuracy"]]
        rows.append([row["corpus"], row["system"], *(f"{100 * score:.2f}" for score in scores), *cells])
    header = ["Corpus", "System", "Score", "Unseen words", "Seconds to train", "Tokens/s, test file"]
    return table([*header, "Tokens/s, training file"], rows)


def solvers(results):
    rows = [
        [
            task,
            ours,
            f"{1000.0 * seconds:.1f}",
            peer,
            f"{1000.0 * theirs:,.1f}",
            ratio(theirs / seconds, 100 if peer.startswith("NLTK") else 2),
        ]
        for task, ours, seconds, peer, theirs in results["solvers"]
    ]
    return table(["Task", "Trainer", "ms", "Peer", "ms", "Ratio"], rows)


def quality(results):
    found = results["quality"]
    rows = [
        [f"{corpus}, 100 training lines", f"{f['sentiment']:.1f}%, against scikit-learn's {f['sklearn']:.1f}%"]
        for corpus, f in found["few lines"].items()
    ]
    rows += [[f"{corpus}, calibration error", f"{error:.3f}"] for corpus, error in found["calibration"].items()]
    rows += [
        [f"chnsenticorp model, {name}", f"{f['bytes'] / 1e6:.2f} MB, {f['accuracy']:.1f}%"]
        for name, f in found["compression"].items()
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
        return "" if row["pairs"] == "all" else f"{row['pairs']} pairs"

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
    for make in accuracy, fit, batch, single, processes, tagging, solvers, quality, inputs, workbench, scale:
        start = f"<!-- {make.__name__} -->"
        text = re.sub(f"{start}.*?<!-- end -->", f"{start}\n\n{make(results)}\n\n<!-- end -->", text, flags=re.DOTALL)
    (DOCS / "benchmarks.md").write_text(text, "utf-8")
    plot(results)
