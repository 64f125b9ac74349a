"""A command that fails says why in a line, and never exits with the 1 that means "does not fit"."""

import json
import os
import subprocess
import sys

import pytest

from planner.sources.writing import dump_yaml
from tests.support import build

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
# The limit is set once the code is loaded, because loading needs more address space on some machines than on others.
SHORT_OF_MEMORY = """
import resource, planner.cli.questions, planner.library
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**27, size + 2**27))
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, /dev/zero or /proc")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "cluster.yaml").write_text(dump_yaml(build.node("n1", labels={"site": "Zürich"})), "utf-8")

    def run(*arguments, before="", env=None, stdout=subprocess.PIPE):
        command = [sys.executable, "-c", f"{before}\nfrom planner.cli.main import main; main()", *arguments]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (env or {})
        done = subprocess.run(command, cwd=tmp_path, env=environment, stdout=stdout, stderr=subprocess.PIPE)
        return done.returncode, done.stdout, done.stderr.decode()

    return run


DOMAINS = ("domains", "--label", "site", "-s", "cluster.yaml")


@linux
def test_a_full_disk(run):
    with open("/dev/full", "wb") as full:
        assert run(*DOMAINS, stdout=full) == (2, None, "Error: reading or writing failed: No space left on device\n")


def test_a_closed_pipe(run):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        assert run(*DOMAINS, stdout=closed) == (2, None, "")


@linux
def test_too_little_memory(run):
    code, _, said = run("simulate", "-s", "/dev/zero", before=SHORT_OF_MEMORY)
    assert (code, said) == (2, "Error: there is not enough memory for this input, so there is no answer\n")


def test_a_fault_of_ours(run):
    code, _, said = run(*DOMAINS, before="import planner.engine.world as w; w.World.__init__ = None")
    assert code == 2 and said.startswith("Error: Stowplan failed")


def test_an_ascii_locale(run, tmp_path):
    code, out, _ = run(*DOMAINS, "-o", "json", env=ASCII)
    assert (code, json.loads(out)["domains"][0]["value"]) == (0, "Zürich")
    (tmp_path / "büro.yaml").write_text(dump_yaml(build.pod("Not_A_Name")))
    code, out, _ = run("validate", "-f", "büro.yaml", "-o", "json", env=ASCII)
    assert code == 1 and "büro.yaml" in out.decode()
