"""The manual's examples give what it shows, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from planner.demo import gpu
from planner.kube.objects import ObjectSet
from planner.library import World, ask

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S), 1)
    ]


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


def as_pattern(shown):
    """Three dots stand for any text, and on a line of their own for any number of lines."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    ]
    return "".join(lines)


@pytest.mark.parametrize("block", blocks("console"))
def test_a_terminal_session(block, clone):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
    assert steps
    for command, shown in steps:
        if (own := re.fullmatch(r"cat ([\w.-]+)", command)) and not (clone / own[1]).exists():
            (clone / own[1]).write_text(shown)
        done = subprocess.run(["bash", "-c", command], cwd=clone, env=env, capture_output=True, text=True, timeout=120)
        outputs = (done.stdout, done.stderr + done.stdout)  # a page may leave warnings out
        assert any(re.fullmatch(as_pattern(shown), output) for output in outputs), f"$ {command}\n{outputs[1]}"


@pytest.mark.parametrize("block", blocks("python"))
def test_a_python_example(block, clone):
    done = subprocess.run([sys.executable, "-c", block], cwd=clone, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_tutorial_quotes_the_demo():
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    (cluster,) = gpu.clusters()
    world = World(ObjectSet(min(cluster.snapshots, key=lambda snapshot: snapshot.age).objects))
    samples = {sample.name: sample for sample in cluster.scenarios}
    quotes = re.findall(r"\*\*([^*]+)\*\*[^*\n]*\n\n> (.*)", tutorial)
    assert len(quotes) == tutorial.count("\n> ") > 0
    for name, quote in quotes:
        sample = samples[name]
        answer = ask(sample.question, world, list(yaml.safe_load_all(sample.draft)), sample.params)
        assert answer.summary.startswith(quote)
    gated = yaml.safe_load((ROOT / "examples/speech.yaml").read_text())
    assert gated == yaml.safe_load(samples["Roll out a new speech model"].draft)
