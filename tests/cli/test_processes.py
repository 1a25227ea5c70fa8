"""What only a real process shows: pipes, consoles, signals and limits."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from maxent_nlp import Classifier, Tagger, load

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def model(tmp_path):
    Classifier(["word[i]"], l2=1.0).fit(["good", "bad"], ["好评", "差评"]).save(tmp_path / "m.maxent")
    return tmp_path / "m.maxent"


def command(name, *arguments):
    return [sys.executable, "-m", f"maxent_nlp.{name}", *map(str, arguments)]


def test_each_answer_comes_before_the_next_line_is_sent(model):
    import select

    environment = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(command("predict", model), bufsize=0, env=environment, **PIPES) as process:
        for text, ending in ("good", "好评"), ("", "empty"), ("bad", "差评"):
            process.stdin.write(text.encode() + b"\n")
            assert select.select([process.stdout], [], [], 60)[0]
            assert ending in process.stdout.readline().decode()
        assert process.communicate() == (b"", b"") and process.returncode == 0


def test_a_closed_pipe_ends_it_quietly(model, tmp_path):
    (tmp_path / "texts.txt").write_text("good\n" * 20_000)
    with subprocess.Popen(command("predict", model, tmp_path / "texts.txt"), **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 0


@pytest.mark.parametrize(("console", "options"), [("ascii", []), ("cp1252", ["--json"])])
def test_a_pipe_gets_utf8_whatever_the_locale(model, console, options):
    environment = os.environ | {"PYTHONIOENCODING": console}
    done = subprocess.run(command("predict", model, *options), input=b"good\n", capture_output=True, env=environment)
    assert done.returncode == 0 and "好评".encode() in done.stdout and b"\r" not in done.stdout
    assert not options or json.loads(done.stdout)["label"] == "好评"


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_in_mid_write_leaves_the_old_model(model, tmp_path, killed):
    """At the file size limit a write fails, or the signal kills the process where it stands."""
    old = model.read_bytes()
    (tmp_path / "c.tsv").write_text("a\tone two\nb\tthree four\n")
    script = f"""import resource, signal, sys
from maxent_nlp.cli.main import main
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
sys.exit(main(["train", "c.tsv", "-t", "fast", "-o", "m.maxent"]))"""
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert model.read_bytes() == old
    assert [path.stat().st_size for path in tmp_path.glob(".*.tmp")] == [2000] * killed
    assert done.returncode == (-signal.SIGXFSZ if killed else 2)
    assert killed or "Cannot write m.maxent" in done.stderr


@pytest.mark.parametrize("redirection", ["2>&1 | true", "2>&-", ">&- 2>&-"])
def test_a_model_is_saved_though_nobody_reads_the_messages(corpora, tmp_path, redirection):
    line = shlex.join(command("train", corpora / "sentiment_en.tsv", "-o", tmp_path / "m.maxent"))
    subprocess.run(f"{line} {redirection}", shell=True, check=True)
    assert load(tmp_path / "m.maxent").training_["examples"] == 320


def test_a_terminal_gets_no_control_characters_from_a_tagger(tmp_path):
    import pty

    Tagger(["word[i]"], model="memm").fit([["a", "b"]], [["X", "Y"]]).save(tmp_path / "m")
    for text, options in (b"a \x1b[2J b\n", []), (b"a\n\x1b[2J\n\n", ["--input", "conll"]):
        ours, theirs = pty.openpty()
        subprocess.run(command("predict", tmp_path / "m", *options), input=text, stdout=theirs, check=True)
        shown = os.read(ours, 1000)
        assert b"\\x1b" in shown and b"\x1b" not in shown
        os.close(ours), os.close(theirs)
