"""Run recorded cases through the `stowplan` command and compare its answers with the real components'.

    python check.py                      every suite in cases/
    python check.py dra kubelet -v       some suites, printing each difference
    python check.py dra/017 --keep DIR   one case, leaving its input files and the whole case in DIR

Run it with the Python that has Stowplan installed. A case passes when everything under its `expect`
is in the answer. The trace suite needs Alibaba's files: set ALIBABA_TRACE to their folder.
"""

import argparse
import gzip
import json
import os
import signal
import sys
import tempfile
import traceback
from importlib.metadata import entry_points
from pathlib import Path

HERE = Path(__file__).resolve().parent
SETTLED = {"rollouts", "upgrade", "workloads"}  # answers about the cluster at rest, not about one attempt at each pod
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parents[1] / "benchmarks"))


def save(path, content):
    path.write_text(
        json.dumps(
            {"apiVersion": "v1", "kind": "List", "items": content} if isinstance(content, list) else content, indent=1
        )
    )
    return str(path)


def arguments(case, folder):
    if "object" in case:
        args = ["validate", "-f", save(folder / "object.json", case["object"]), "--kube-version", case["kube_version"]]
        if "old" in case:
            args += ["--old", save(folder / "old.json", case["old"])]
        return args + (["--subresource", case["subresource"]] if case.get("subresource") else []) + ["-o", "json"]
    if "workload" in case:
        import workloads

        workloads.write(case["workload"], folder)
        options = ["--no-retry"]
    else:
        save(folder / "snapshot.json", case["snapshot"])
        save(folder / "draft.json", case["draft"])
        version = case["recorded_with"].partition(" v1.")[2].partition(".")[0]
        options = ["--now", case["now"]] if "now" in case else []
        if "placements" not in case["expect"]:
            options += ["--kube-version", f"1.{version}"]
        if not SETTLED & case["expect"].keys():
            options += ["--no-retry", "--explain"]
    return ["simulate", "-s", f"{folder}/snapshot.json", "-f", f"{folder}/draft.json", *options, "-o", "json"]


def call(main, args, folder, seconds):
    """Run the command's entry point in a forked child, so that its imports are paid for once."""
    sys.stdout.flush()
    if (pid := os.fork()) == 0:
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
        signal.alarm(seconds)
        sys.argv = ["stowplan", *args]
        try:
            main()
        except SystemExit:
            pass
        except BaseException:
            traceback.print_exc()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
    if os.waitpid(pid, 0)[1]:
        raise ValueError(f"no answer in {seconds} s, or a crash")
    try:
        return json.loads((folder / "stdout").read_text())
    except ValueError:
        raise ValueError("no JSON on standard output: " + (folder / "stderr").read_text()[-300:].strip()) from None


def by_name(items):
    return {f"{item.get('namespace')}/{item.get('name')}": item for item in items}


def comparable(answer):
    """The answer in the compact shape of `expect`."""
    if "errors" in answer:
        answer["errors"] = sorted(map(list, {(e["field"], e["reason"]) for e in answer["errors"]}))
    for workload in answer.get("workloads", []):
        workload["preempted"] = sorted(workload.get("preempted", []))
    if "upgrade" in answer:
        answer["upgrade"] = {"upgraded": [], "blocked_at": None} | answer["upgrade"]
    for pod in answer.get("pods", []):
        pod["devices"] = sorted([d["request"], d["driver"], d["pool"], d["device"]] for d in pod.get("devices", []))
        pod["preempted"] = sorted(pod.get("preempted", []))
        fitting = {name: verdict for name, verdict in pod.get("nodes", {}).items() if verdict["fits"]}
        pod["fits"], pod["scores"] = sorted(fitting), {name: verdict.get("score") for name, verdict in fitting.items()}
        for container in (pod.get("admission") or {}).get("containers", {}).values():
            container["devices"] = {
                resource: sorted(sorted(d["numa"]) for d in given)
                for resource, given in container.get("devices", {}).items()
            }
    return answer


def differences(want, got, path=""):
    if isinstance(want, dict) and isinstance(got, dict):
        for name, value in want.items():
            if name not in got:
                yield f"{path}.{name}: missing"
            elif not path and name in ("pods", "placements", "rollouts", "workloads"):
                yield from differences(by_name(value), by_name(got[name]), name)
            else:
                yield from differences(value, got[name], f"{path}.{name}")
    elif (
        isinstance(want, list)
        and isinstance(got, list)
        and len(want) == len(got)
        and want
        and isinstance(want[0], dict)
    ):
        for index, pair in enumerate(zip(want, got, strict=False)):
            yield from differences(*pair, f"{path}[{index}]")
    elif want != got:
        yield f"{path}: expected {json.dumps(want)}, got {json.dumps(got)}"


def check(main, case, folder):
    try:
        answer = call(main, arguments(case, folder), folder, 300 if "workload" in case else 20)
        return list(differences(case["expect"], comparable(answer)))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return [repr(error)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="suites or cases")
    parser.add_argument("--cases", type=Path, default=HERE / "cases")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true")
    args = parser.parse_args()
    command = entry_points(group="console_scripts", name="stowplan")
    if not command:
        sys.exit("stowplan is not installed for this Python")
    entry, totals = next(iter(command)).load(), {}
    for file in sorted(args.cases.glob("*.jsonl.gz")):
        suite = file.name.removesuffix(".jsonl.gz")
        with gzip.open(file, "rt") as lines, tempfile.TemporaryDirectory() as scratch:
            for case in map(json.loads, lines):
                if args.names and suite not in args.names and case["name"] not in args.names:
                    continue
                folder = args.keep or Path(scratch)
                if args.keep:
                    folder.mkdir(parents=True, exist_ok=True)
                    save(folder / "case.json", case)
                found = check(entry, case, folder)
                totals.setdefault(suite, []).append(not found)
                if found and (args.verbose or args.keep):
                    print(f"{case['name']}:", *(line[:400] for line in found[:3]), sep="\n    ")
    print(", ".join(f"{suite} {sum(results)}/{len(results)}" for suite, results in totals.items()) or "no case matches")
    sys.exit(0 if totals and all(map(all, totals.values())) else 1)


if __name__ == "__main__":
    main()
