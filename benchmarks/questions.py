"""Every planning question on the untidy clusters, in CPU seconds, against reading the snapshot and placing one pod."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.server import Row

HERE = Path(__file__).resolve().parent
STOWPLAN = Path(sys.executable).with_name("stowplan")
LARGER, MOST_GROWTH, MOST_BYTES = 5, 7, 2e9
PRICES = {"general": 1.5, "h100": 30, "l40": 8, "mig": 12}
PRICED = " ".join(f"--like {pool}={price}" for pool, price in PRICES.items())


class Work(NamedTuple):
    snapshot: str
    command: str  # a word that ends in .json is one of untidy.py's drafts
    times_the_base: int | None


WORK = [
    Work("full", "simulate -f one.json", None),
    Work("full", "lose --zone z0 --drain", 3),
    Work("pending", "simulate -f one.json", 2),
    *(Work("full", f"simulate -f {draft}.json", 2) for draft in ("affinity", "numa", "mig", "preempt")),
    Work("full", "sweep --drain", 10),
    Work("pending", f"size {PRICED}", 10),
    Work("full", "upgrade --pool general", 15),
    Work("full", "forecast --growth 10% --periods 4", 15),
    Work("lived_in", "simulate -f one.json", None),
    Work("lived_in", "lose --zone z0 --drain", None),
    Work("lived_in", "sweep --drain", None),
    Work("lived_in", "upgrade --pool general --max-surge 1", None),
]


def made(name, nodes, scratch):
    path = scratch / f"{name}-{nodes}.json"
    if not path.exists():
        maker = [HERE / "lived_in.py"] if name == "lived_in" else [HERE / "untidy.py", name]
        with open(path, "wb") as file:
            subprocess.run([sys.executable, *maker, str(nodes)], stdout=file, check=True)
    return path


def command_line(work, nodes, scratch):
    words = [made(word[:-5], nodes, scratch) if word.endswith(".json") else word for word in work.command.split()]
    return [STOWPLAN, *words, "-s", made(work.snapshot, nodes, scratch), "-o", "json"]


def used_by(command, **streams):
    """Run it to its exit. Gives its CPU seconds, with those of what it forks, and the largest process's peak memory."""
    process = subprocess.Popen(command, **streams)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(map(str, command))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def cost_of(work, nodes, scratch):
    return used_by(command_line(work, nodes, scratch), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def rows(scratch, nodes, with_larger):
    base = None
    for work in WORK:
        seconds, _ = cost_of(work, nodes, scratch)
        base, name = base or seconds, f"{work.snapshot}: `{work.command}`"
        measured, most = f"{seconds:.1f} s, {seconds / base:.1f} times the base", work.times_the_base
        yield Row(
            f"{name}, {nodes:,} nodes", measured, f"{most} times" if most else "", most and seconds <= most * base
        )
        if with_larger:
            longer, memory = cost_of(work, nodes * LARGER, scratch)
            measured = f"{longer:.1f} s, {longer / seconds:.1f} times as long, {memory / 1e9:.2f} GB"
            met = longer <= MOST_GROWTH * seconds and memory <= MOST_BYTES
            yield Row(f"{name}, {nodes * LARGER:,} nodes", measured, f"{MOST_GROWTH} times, 2 GB", met)
