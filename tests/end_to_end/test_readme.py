import io
import re
import shlex
from pathlib import Path

import pytest
from conftest import ROOT

from maxent_nlp import Classifier
from maxent_nlp.cli.main import main

COMMAND = re.compile(r'(?:^echo "(.*)" \| maxent-nlp |^maxent-nlp |-m maxent_nlp\.)(.*)', re.MULTILINE)
# These pages show whole lines, or mark what is left out.
WHOLE_OUTPUT = ["README.md", "README.zh.md", "docs/examples.md", "docs/aspects-and-pairs.md"]


def is_whole_line(expected, printed):
    pattern = ".*".join(re.escape(part.strip()) for part in expected.split("…"))
    return any(re.fullmatch(pattern, " ".join(line.split())) for line in printed.splitlines())


@pytest.mark.parametrize("page", [*WHOLE_OUTPUT, "docs/few-labels.md", "docs/architecture.md"])
def test_the_examples_run_and_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    text, names, checked = (ROOT / page).read_text("utf-8"), {}, 0
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language in ("yaml", "tsv"):
            name, content = code.removeprefix("# ").split("\n", 1)
            Path(name).write_text(content, "utf-8")
        elif language == "python":
            exec(code, names)
        for piped, command in COMMAND.findall(code):
            if " auto" not in command:  # encoders have tests of their own, with a smaller model
                monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{piped}\n".encode())))
                assert main(shlex.split(command, comments=True)) == 0, command
        printed = capsys.readouterr().out
        for expected in re.findall("#.*?→ (.*)", code):
            assert is_whole_line(expected, printed) if page in WHOLE_OUTPUT else expected in printed, printed
            checked += 1
    assert checked >= 2


def test_the_architecture_page_shows_the_real_program_and_names_real_files():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    rules, listing = re.findall(r"```(?:yaml\n|text\n(?=steps))(.*?)```", page, re.DOTALL)
    model = Classifier(rules).fit(["not good", "good"], [-1, 1]).model_
    assert all(part in f"{model.spec.extractor.routines.program}\n" for part in listing.split("…\n"))
    folders = [ROOT, ROOT / "maxent_nlp", ROOT / "maxent_nlp/training"]
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", page)
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = [
        (page.name, target, anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8"))
        for linked in [page.parent / target if target else page]
        if not linked.exists() or (anchor and anchor not in anchors(linked))
    ]
    assert broken == []
