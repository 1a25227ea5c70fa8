import re
from pathlib import Path

import pytest

from maxent_nlp import load
from maxent_nlp.cli.main import main
from maxent_nlp.estimators.templates import Templates

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "cookbook.md").read_text(encoding="utf-8")
SNIPPETS = re.findall(r"^### ([^\n]+)\n.*?^```(\w+)\n(.*?)^```$", PAGE, re.S | re.M)


def test_every_snippet_is_collected():
    assert len(SNIPPETS) == PAGE.count("```") / 2 > 0


@pytest.mark.parametrize(("title", "language", "code"), SNIPPETS, ids=[snippet[0] for snippet in SNIPPETS])
def test_snippet(title, language, code, tmp_path):
    if language == "python":
        assert "assert " in code
        exec(code, {})
        return
    (path := tmp_path / "my.yaml").write_text(code, encoding="utf-8")
    own = [template for template in Templates.load(path).file.templates if not template.built_in]
    assert any(template.fires_on and template.not_on for template in own)
    corpus, *options = re.match(r"# maxent-nlp train (.+) -t my.yaml\n", code)[1].split()
    assert main(["train", str(ROOT / corpus), *options, "-t", str(path), "-o", str(tmp_path / "model")]) == 0
    trained = load(tmp_path / "model").model_.spec.config.file.templates
    assert {template.name for template in own} <= {template.name for template in trained}
