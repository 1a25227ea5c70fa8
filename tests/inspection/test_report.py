import json
import shutil

import pytest

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.inspection import report

GOOD, BAD = "<b>好评</b>", "\"'><img src=x onerror=alert(1)>"
MISLABELLED = "服务很好，非常满意 </p><script>document.title='x'</script> &amp;"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def result(corpora):
    texts, labels = read_corpus(corpora / "sentiment_zh.tsv")
    labels = [GOOD if label == "1" else BAD for label in labels]
    model = Classifier(["word[i]", "ngrams(char, 1, 2)"], l2=1).fit(texts, labels)
    return report(model, [*texts, MISLABELLED, "很差"], [*labels, BAD, "<new>"], title="<i>报告</i>")


def test_figures_and_mistakes(result):
    assert {mistake.example for mistake in result.mistakes} == {320, 321}
    assert result.mistakes[0].confidence >= result.mistakes[1].confidence
    assert result.evaluation.accuracy == 320 / 322
    assert sum(one.count * one.accuracy for one in result.calibration) == pytest.approx(320)


def test_the_page_in_a_browser(result, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    result.save(path := tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        page, requests, messages = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        assert (requests, messages) == ([path.as_uri()], [])
        assert page.title() == "<i>报告</i>" and page.locator("script, img, i").count() == 0
        assert MISLABELLED in page.locator(".text").all_text_contents()
        assert "满意" in page.locator("mark").all_text_contents()
        assert set(page.locator("h3").all_text_contents()) == {GOOD, BAD}
        assert page.locator("svg circle").count() == len(result.coverage) + sum(
            one.count > 0 for one in result.calibration
        )
        for width in 1200, 380:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()


def test_the_command_on_a_tagger(corpora, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus, path = read_corpus(corpora / "pos_en.txt"), str(corpora / "pos_en.txt")
    tagger = Tagger(["word[i]", "y[i-1]"], l2=1, max_iter=10).fit(corpus.part(0, 60))
    tagger.save("pos.maxent")
    assert main(["report", "pos.maxent", path, "--json", "--top", "3"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert data["evaluation"]["accuracy"] == tagger.score(corpus) and len(data["mistakes"]) == 3
    for mistake in data["mistakes"]:
        ((start, _, _),) = mistake["effects"]
        assert corpus.labels[mistake["example"]][mistake["text"][:start].count(" ")] == mistake["actual"]
    assert not (tmp_path / "pos.html").exists()
    assert main(["report", "pos.maxent", path]) == 0 and "<mark" in (tmp_path / "pos.html").read_text(encoding="utf-8")
    assert main(["report", "pos.maxent", path, "-o", "pos.maxent"]) == 2


def test_a_label_that_training_lacked_is_marked():
    result = report(Classifier("word[i]").fit(["a", "b"], ["x", "y"]), ["a", "b"], ["x", "z"])
    assert result.evaluation.unseen_labels == {"z": 1} and "z (not in training)" in result.to_html()


def test_a_tagger_is_reported_on_the_column_it_was_trained_on(tmp_path, capsys):
    (path := tmp_path / "chunks.conll").write_text("The DT B-NP\ndog NN I-NP\nran VBD B-VP\n\n" * 4)
    model = str(tmp_path / "m")
    assert main(["train", str(path), "--target", "pos", "-o", model]) == 0
    capsys.readouterr()
    assert main(["report", model, str(path), "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["evaluation"]["per_label"]) == {"DT", "NN", "VBD"}
