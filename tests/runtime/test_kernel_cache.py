"""The cache of compiled kernels, as processes see it. Each test has a copy of the package, as an install would."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's folders, permissions and limits")

# The kernel returns a constant of its module, which numba copies into the compiled code.
SCRIPT = """
import numpy as np
from maxent_nlp.text import characters
{before}
print(characters.union_of_kinds.compiled(np.array([500], np.int32), characters.KINDS) == characters.UNREGISTERED)
"""
# Root may write anywhere, unless it gives up that capability.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if sys.platform == "linux" and os.geteuid() == 0 else []


class Install:
    def __init__(self, folder):
        self.package, self.home, self.temporary = folder / "site" / "maxent_nlp", folder / "home", folder / "tmp"
        shutil.copytree(ROOT / "maxent_nlp", self.package, ignore=shutil.ignore_patterns("__pycache__"))
        self.home.mkdir()
        self.temporary.mkdir()
        self.prefix = []

    def compiles(self, before="", **settings):
        """Run the kernel in a new process, check its result, and tell whether the process said that it compiled."""
        environment = {"HOME": self.home, "TMPDIR": self.temporary, "PYTHONDONTWRITEBYTECODE": "1"} | settings
        command = [*self.prefix, sys.executable, "-c", SCRIPT.format(before=before)]
        done = subprocess.run(command, cwd=self.package.parent, env=environment, capture_output=True, text=True)
        assert done.stdout == "True\n", done.stderr
        return "Compiling" in done.stderr

    def make_read_only(self):
        if AS_A_USER and (not shutil.which("setpriv") or subprocess.run([*AS_A_USER, "true"]).returncode):
            pytest.skip("root cannot give up its right to write")
        subprocess.run(["chmod", "-R", "a-w", self.package, self.home], check=True)
        self.prefix = AS_A_USER


def entries(folder):
    return [path for path in folder.rglob("union_of_kinds-*") if not path.suffix]


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_new_times_and_a_new_place_keep_the_cache_but_a_new_constant_does_not(install, tmp_path):
    assert install.compiles() and len(entries(install.package)) == 1
    assert not list(install.temporary.iterdir()) and not list(install.home.iterdir())
    install.package = install.package.parent.rename(tmp_path / "moved") / "maxent_nlp"
    for file in install.package.rglob("*.py"):
        os.utime(file, (1, 1))
    assert not install.compiles()

    source = install.package / "text" / "characters.py"
    source.write_text(source.read_text("utf-8").replace("UNREGISTERED = 1 << 20", "UNREGISTERED = 1 << 21"), "utf-8")
    os.utime(source, (1, 1))
    assert install.compiles()


def test_a_read_only_install_uses_its_cache(install):
    assert install.compiles()
    install.make_read_only()
    assert not install.compiles() and not entries(install.temporary)


def test_with_nowhere_else_to_write_the_cache_is_private_and_temporary(install):
    install.make_read_only()
    assert install.compiles() and not install.compiles()
    (folder,) = install.temporary.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700 and len(entries(folder)) == 1

    folder.chmod(0o777)  # now anyone could have put code there
    assert install.compiles() and install.compiles()


def test_a_user_with_no_home_gets_a_cache(install):
    no_home = "import os, pwd; del os.environ['HOME']; pwd.getpwuid = {}.__getitem__"
    install.make_read_only()
    assert install.compiles(no_home) and not install.compiles(no_home) and entries(install.temporary)


def test_the_chosen_folder_is_used_and_keeps_only_the_newest_versions(install, tmp_path):
    for n in range(6):
        (tmp_path / "chosen" / f"maxent_nlp-kernels-{n:016}").mkdir(parents=True)
        os.utime(tmp_path / "chosen" / f"maxent_nlp-kernels-{n:016}", (n, n))
    (tmp_path / "chosen" / "of another program").mkdir()
    assert install.compiles(NUMBA_CACHE_DIR=tmp_path / "chosen")
    assert len(entries(tmp_path / "chosen")) == len(entries(tmp_path)) == 1
    names = {folder.name.removeprefix("maxent_nlp-kernels-").lstrip("0") for folder in (tmp_path / "chosen").iterdir()}
    assert len(names) == 5 and {"3", "4", "5", "of another program"} < names


def test_old_code_is_not_saved_as_that_of_a_source_which_has_replaced_it(install):
    assert install.compiles(before="import os, time; time.sleep(0.05); os.utime(characters.__file__, (1, 1))")
    assert not entries(install.package.parents[1])


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:100], lambda code: code[:900] + b"?" + code[900:]]
)
def test_a_damaged_entry_is_replaced(install, damage):
    install.compiles()
    (entry,) = entries(install.package)
    entry.write_bytes(damage(entry.read_bytes()))
    assert install.compiles() and not install.compiles()


def test_a_full_disk_leaves_no_half_entry(install):
    assert install.compiles(before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))")
    assert {path.suffix for path in install.package.rglob("union_of_kinds-*")} <= {".lock"}
