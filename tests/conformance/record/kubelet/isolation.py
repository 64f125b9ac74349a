"""Namespaces in which a kubelet cannot change the machine it runs on.

The namespaces' root is an unprivileged user outside them, so sysctls and cgroups are out of its reach; the host's
files are read-only there; and the only network is a loopback of their own. No kubelet is started without them.
"""

import ctypes
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

NODE_IP = "192.0.2.1"  # The kubelet refuses 127.0.0.1 as a node's address, so loopback gets a second one.
NOBODY = 65534
MARK = "KUBELET_RECORDER_ISOLATED"
PRIVATE = ("/run", "/var/lib", "/var/log", "/dev/shm", "/sys/fs/cgroup")
CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "hugetlb", "systemd")


def inside():
    return MARK in os.environ


def rerun_inside(**run_options):
    """Run this program again in new namespaces. Whatever it starts there ends when it does."""
    drop = ["setpriv", "--pdeathsig=KILL"]
    if os.geteuid() == 0:
        drop += [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    unshare = ["unshare", "-Urnm", "--pid", "--fork", "--kill-child", "--cgroup", "--uts", "--ipc", "--mount-proc"]
    environment = {
        MARK: "1",
        "KUBE_BIN": os.path.abspath(os.environ["KUBE_BIN"]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/run",
        "TMPDIR": "/run",
    }
    return subprocess.run([*drop, *unshare, sys.executable, *sys.argv], env=environment, check=False, **run_options)


def require():
    _, outer_uid, width = Path("/proc/self/uid_map").read_text().split()[:3]
    interfaces = [name for _, name in socket.if_nameindex()]
    if outer_uid == "0" or width != "1" or os.getpid() != 1 or interfaces != ["lo"]:
        raise SystemExit("not in the recorder's own namespaces: refusing to go on")


def make_mounts_read_only():
    mount_setattr, at_fdcwd, at_recursive, read_only = 442, -100, 0x8000, 1
    attributes = struct.pack("4Q", read_only, 0, 0, 0)
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(mount_setattr, at_fdcwd, b"/", at_recursive, attributes, ctypes.c_size_t(len(attributes))):
        raise OSError(ctypes.get_errno(), "cannot make the host's files read-only")


def furnish():
    """Leave only private memory to write to, and bring loopback up."""
    require()
    make_mounts_read_only()
    for path in PRIVATE:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", path], check=True)
    subprocess.run(["mount", "--bind", "/dev/null", "/dev/kmsg"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{NODE_IP}/32", "dev", "lo"], check=True)
    Path("/var/lib/kubelet").mkdir()
    for controller in CONTROLLERS:
        Path("/sys/fs/cgroup", controller).mkdir()


def with_view(root, paths, command):
    """A command line that runs `command` with root/PATH mounted over each PATH, for it alone."""
    require()
    mounts = "".join(f'mount --bind "$0{path}" {path} && ' for path in paths)
    return ["unshare", "--mount", "sh", "-c", mounts + 'exec "$@"', str(root), *map(str, command)]
