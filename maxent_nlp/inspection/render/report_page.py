"""A Report as one HTML page."""

from importlib import resources
from typing import TYPE_CHECKING, Any

from maxent_nlp.evaluation.labels import Evaluation
from maxent_nlp.inspection.render.markup import AGAINST, FOR, GENERATOR, Html, grid, joined, shaded, tag
from maxent_nlp.inspection.render.terminal import shortened
from maxent_nlp.inspection.summary import Summary

if TYPE_CHECKING:
    from maxent_nlp.inspection.reporting import Bin, Mistake, Report

_MOST_IN_A_MATRIX = 24
_MOST_IN_A_NARROW_MATRIX = 6
_MOST_CHARACTERS = 600
_HEAD = Html(
    f'<meta charset="utf-8">{GENERATOR}<meta name="viewport" content="width=device-width, initial-scale=1">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def page(report: "Report") -> str:
    figures, model = report.evaluation, report.model
    style = Html((resources.files("maxent_nlp.inspection.render") / "report.css").read_text(encoding="utf-8"))
    about = f"A {model.kind} with {model.n_features:,} features, on {figures.examples:,} {report.unit}"
    overview = [
        _section("Labels", "", _labels(figures)),
        _section("Calibration", "A well-calibrated model follows the diagonal.", _calibration(report.calibration)),
    ]
    is_narrow = len(figures.confusion) <= _MOST_IN_A_NARROW_MATRIX
    overview.insert(1 if is_narrow else 2, _confusion(figures, is_narrow))
    body = tag(
        "main",
        tag("h1", report.title),
        tag("p", about, class_="hint"),
        _headline(report),
        tag("div", *overview, class_="row"),
        _mistakes(report),
        _section("Top features", "The largest weights for each label.", _top_features(model)),
        _section("Rules", "", grid(("rule", "support", "weights"), model.rule_rows(), (0, 2))) if model.rules else "",
        _section("Unused", "", *(tag("p", line) for line in model.warnings())) if model.warnings() else "",
    )
    head = tag("head", _HEAD, tag("title", report.title), tag("style", style))
    return "<!DOCTYPE html>\n" + tag("html", head, tag("body", body), lang="en") + "\n"


def _section(title: str, hint: str, *content: Any, class_: str = "") -> Html:
    return tag("section", tag("h2", title), tag("p", hint, class_="hint") if hint else "", *content, class_=class_)


def _headline(report: "Report") -> Html:
    figures = report.evaluation
    spans = getattr(figures, "spans", None)
    shares = {
        "accuracy": figures.accuracy,
        "macro F1": figures.macro_f1,
        "span F1": spans and spans.f1,
        "accuracy on unseen words": getattr(figures, "unseen_word_accuracy", None),
        "calibration error": report.calibration_error,
    }
    cards = {name: f"{share:.1%}" for name, share in shares.items() if share is not None}
    cards["mistakes"] = f"{round(figures.examples * (1 - figures.accuracy)):,}"
    return tag("div", *(tag("div", tag("b", value), name) for name, value in cards.items()), class_="cards")


def _labels(figures: Evaluation) -> Html:
    rows = [
        (
            f"{label}" + " (not in training)" * (label in figures.unseen_labels),
            *(f"{x:.3f}" for x in (s.precision, s.recall, s.f1)),
            f"{s.support:,}",
        )
        for label, s in figures.per_label.items()
    ]
    return tag("div", grid(("label", "precision", "recall", "F1", "support"), rows), class_="scroll")


def _confusion(figures: Evaluation, is_narrow: bool) -> Html:
    commonest = set(sorted(figures.confusion, key=lambda k: -figures.per_label[k].support)[:_MOST_IN_A_MATRIX])
    labels = [label for label in figures.confusion if label in commonest]

    def cell(actual: Any, predicted: Any) -> Html:
        count = figures.confusion[actual].get(predicted, 0)
        share = count / (figures.per_label[actual].support or 1)
        tint = f"background:rgba({FOR if actual == predicted else AGAINST},{0.55 * share**0.5:.2f})"
        return tag("td", f"{count:,}" if count else "·", style=tint, title=f"{actual} → {predicted}: {share:.1%}")

    head = tag("tr", tag("th"), *(tag("th", shortened(str(label), 16), title=label) for label in labels))
    rows = (tag("tr", tag("th", shortened(str(a), 16), title=a), *(cell(a, p) for p in labels)) for a in labels)
    hint = "Rows are the corpus's labels, columns the predictions."
    hint += f" Only the {len(labels)} commonest labels are shown." * (len(labels) < len(figures.confusion))
    matrix = tag("div", tag("table", head, *rows, class_="matrix"), class_="scroll")
    return _section("Confusion", hint, matrix, class_="" if is_narrow else "wide")


def _calibration(bins: "list[Bin]") -> Html:
    def x(share: float) -> float:
        return round(46 + 214 * share, 1)

    def y(share: float) -> float:
        return round(160 - 148 * share, 1)

    used, parts = [one for one in bins if one.count], []
    for tick in 0, 0.25, 0.5, 0.75, 1:
        parts.append(tag("line", x1=x(0), x2=x(1), y1=y(tick), y2=y(tick), class_="rule"))
        parts.append(tag("text", f"{tick:.0%}", x=x(0) - 5, y=y(tick) + 3, text_anchor="end"))
        parts.append(tag("text", f"{tick:.0%}", x=x(tick), y=y(0) + 14, text_anchor="middle"))
    parts.append(tag("text", "confidence", x=x(0.5), y=y(0) + 28, text_anchor="middle"))
    parts.append(tag("text", "accuracy", transform=f"translate(9 {y(0.5)}) rotate(-90)", text_anchor="middle"))
    parts.append(tag("line", x1=x(0), y1=y(0), x2=x(1), y2=y(1), class_="ideal"))
    parts.append(tag("polyline", points=" ".join(f"{x(one.confidence)},{y(one.accuracy)}" for one in used)))
    largest = max(one.count for one in bins)
    for one in used:
        title = tag("title", f"{one.count:,} at {one.confidence:.1%} confidence: {one.accuracy:.1%} right")
        radius = f"{2 + 5 * (one.count / largest) ** 0.5:.1f}"
        parts.append(tag("circle", title, cx=x(one.confidence), cy=y(one.accuracy), r=radius))
    return tag("svg", *parts, viewBox="0 0 280 194", role="img", aria_label="Accuracy against confidence")


def _mistakes(report: "Report") -> Html:
    if not report.mistakes:
        return _section("Most confident mistakes", "None to show.")
    hint = "These are often wrong labels in the corpus. " + (
        "The token is marked."
        if report.unit == "tokens"
        else "Blue words speak for the prediction, orange ones for the corpus's label."
    )
    return _section("Most confident mistakes", hint, *map(_mistake, report.mistakes))


def _mistake(mistake: "Mistake") -> Html:
    strongest = max(mistake.effects, key=lambda effect: abs(effect[2]), default=(0,))[0]
    low = max(min(strongest - _MOST_CHARACTERS // 2, len(mistake.text) - _MOST_CHARACTERS), 0)
    high = low + _MOST_CHARACTERS
    effects = [
        (start - low, end - low, effect) for start, end, effect in mistake.effects if low <= start <= end <= high
    ]
    text = joined(["…" * (low > 0), shaded(mistake.text[low:high], effects), "…" * (high < len(mistake.text))])
    verdict = tag(
        "div",
        tag("div", "predicted ", tag("b", mistake.predicted, class_="for"), f" {mistake.confidence:.1%}"),
        tag("div", "labelled ", tag("b", mistake.actual, class_="against")),
        tag("div", f"line {mistake.line:,}" if mistake.line else f"example {mistake.example + 1:,}"),
        class_="verdict",
    )
    reasons = (
        tag("li", f"{effect:+.2f} ", tag("b", shortened(matched, 24)), " ", shortened(feature, 70))
        for effect, feature, matched in mistake.reasons
    )
    return tag("article", verdict, tag("div", tag("p", text, class_="text"), tag("ul", *reasons)))


def _top_features(model: Summary) -> Html:
    largest = max((features[0].weight for features in model.top_features.values() if features), default=1)

    def line(name: str, weight: float) -> Html:
        bar = f"background:linear-gradient(90deg,rgba({FOR},.16) {weight / largest:.0%},transparent 0)"
        return tag("li", tag("code", name), tag("span", f"{weight:+.2f}"), style=bar)

    lists = (
        tag("div", tag("h3", label), tag("ol", *(line(feature.feature, feature.weight) for feature in features)))
        for label, features in model.top_features.items()
    )
    return tag("div", *lists, class_="features")
