import math
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def output_of(capsys, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / f"textbook_{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def figures(pattern, output):
    return [float(figure) for figure in re.findall(pattern, output)]


def test_five_outcomes(output_of):
    even, constrained = output_of("five_outcomes").splitlines()
    assert even.endswith(f"1/5, 1/5, 1/5, 1/5, 1/5; entropy {math.log(5):.6f}")
    assert "3/20, 3/20, 7/30, 7/30, 7/30;" in constrained


def test_play_tennis(output_of):
    output = output_of("play_tennis")
    assert output.startswith("19 features, 281 iterations")
    assert figures(r"= (\S+)", output) == [0.995837, 0.994368, 1.446e-7]


def test_reference_data(output_of, data):
    zoo, words, conjunctions = figures(r"(\d+) of", output_of("reference_data", data / "reference"))
    assert zoo == 17 and abs(words - 3315) <= 3 and conjunctions >= 0.834 * 4039


def test_six_trainers(output_of):
    output = output_of("six_trainers")
    differences = figures(r"(?:within|at most) (\S+)", output)
    assert len(differences) == 8 and max(differences) < 1e-4
    assert figures(r"entropy ([\d.]+)", output) == pytest.approx(figures(r"likelihood -(\S+)", output), abs=2e-6)


def test_hard_numbers(output_of):
    output = output_of("hard_numbers")
    probabilities = figures(r"= (\S+)", output)
    assert len(probabilities) == 10 and all(0.99 < p <= 1 for p in probabilities)
    assert figures(r"accuracy ([\d.]+)", output)[0] > 95


def test_the_manual_page_runs_and_prints_what_it_says(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/maxent.md").read_text("utf-8"), re.DOTALL))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE) != []


def test_the_convergence_plot_is_drawn(tmp_path):
    pytest.importorskip("matplotlib")
    script = runpy.run_path(str(ROOT / "docs/convergence.py"))
    curves = script["curves"](iterations=30)
    assert len(curves) == 6 and all(curve[-1] < curve[0] for curve in curves.values())
    script["draw"](curves, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
