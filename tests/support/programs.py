"""Finding the programs that tests run. A missing one skips the test, and fails it when CI is set."""

import os
import shutil
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

KUBERNETES = (
    "micromamba create -y -p .tools -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd docker-compose"
    " (or set KUBE_BIN to the folder that has it)"
)
POSTGRES = "apt install postgresql (or brew install postgresql)"
INSTALL = {
    "chromium": "apt install chromium",
    "helm": "micromamba install -y -p .tools -c conda-forge kubernetes-helm (or brew install helm)",
    "node": "apt install nodejs npm",
    "nginx": "apt install nginx-light",
    "tinyproxy": "apt install tinyproxy-bin",
    "promtool": "apt install prometheus",
    "redis-server": "apt install redis-server (or brew install redis)",
    **dict.fromkeys(["initdb", "postgres", "pg_dump", "pg_restore"], POSTGRES),
    **dict.fromkeys(
        ["kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl", "etcd", "docker-compose"], KUBERNETES
    ),
}


def find(name):
    """The path of a program, from KUBE_BIN, .tools, Debian's PostgreSQL folders or PATH."""
    folders = [
        os.environ.get("KUBE_BIN"),
        ROOT / ".tools/bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        os.environ.get("PATH"),
        "/usr/sbin",
    ]
    return shutil.which(name, path=os.pathsep.join(str(folder) for folder in folders if folder))


def program(name):
    return find(name) or missing(name, INSTALL.get(name, f"apt install {name}"))


def missing(name, remedy):
    if os.environ.get("CI"):
        pytest.fail(f"needs {name}: {remedy}", pytrace=False)
    pytest.skip(f"needs {name}: {remedy}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
