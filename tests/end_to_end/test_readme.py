import io
import re
import shlex

from conftest import ROOT

from maxent_nlp.cli.main import main

README = (ROOT / "README.md").read_text("utf-8")


def test_the_commands_and_the_script_run(tmp_path, monkeypatch, capsys):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("She isn’t happy\n".encode())))
    commands = re.findall(r"(?:-m maxent_nlp\.|^maxent-nlp |\| maxent-nlp )(.*)", README, re.MULTILINE)
    assert [main(shlex.split(command, comments=True)) for command in commands] == [0] * 5
    assert "\n-1\t" in capsys.readouterr().out
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("['-1' '1']\n")


def test_links_between_pages_lead_somewhere():
    broken = [
        (page.name, target)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!http|#)([^)#\s]+\w)[#)]", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []
