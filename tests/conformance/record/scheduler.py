"""The real kube-scheduler, made repeatable.

It normally scores a sample of the nodes and breaks ties at random. Here it scores them all, and an
extender breaks ties by node name: plugin weights are scaled up so that the extender cannot outvote them.
"""

import copy
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCALE = 1_000_000
DEFAULT_WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodeResourcesFit": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}
SCORE_LINE = re.compile(r'"Plugin scored node for pod".* pod="([^"]+)" plugin="([^"]+)" node="([^"]+)" score=(-?\d+)')


def key(obj):
    return f"{obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"


def scheduled_condition(pod):
    return next((c for c in pod["status"].get("conditions", []) if c["type"] == "PodScheduled"), {})


class _ByName(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    disable_nagle_algorithm = True

    def do_POST(self):
        args = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        names = sorted(args["NodeNames"], reverse=True)
        body = json.dumps([{"Host": name, "Score": rank} for rank, name in enumerate(names)]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Quiet(ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


class PodWatch:
    """The latest state of every pod."""

    def __init__(self, plane):
        self.plane, self.pods, self.changed = plane, {}, threading.Condition()
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        try:
            while True:
                for event in self.plane.watch("/api/v1/pods"):
                    with self.changed:
                        if event["type"] == "DELETED":
                            self.pods.pop(key(event["object"]), None)
                        elif event["type"] != "ERROR":
                            self.pods[key(event["object"])] = event["object"]
                        self.changed.notify_all()
        except (OSError, ValueError):
            return  # the control plane has stopped

    def outcome(self, made, timeout=25):
        """Wait until the pod is bound, or has failed with no node nominated."""

        def settled():
            pod = self.pods.get(key(made))
            if not pod or pod["metadata"]["uid"] != made["metadata"]["uid"]:
                return None
            failed = scheduled_condition(pod).get("status") == "False" and not pod["status"].get("nominatedNodeName")
            return pod if pod["spec"].get("nodeName") or failed else None

        with self.changed:
            pod = self.changed.wait_for(settled, timeout)
        if not pod:
            raise TimeoutError(key(made))
        return pod


class Scheduler:
    def __init__(self, plane):
        self.plane = plane
        self.extender = _Quiet(("127.0.0.1", 0), _ByName)
        threading.Thread(target=self.extender.serve_forever, daemon=True).start()

    def start(self, profile=None, repeatable=True, log_scores=True):
        profile = copy.deepcopy(profile or {"schedulerName": "default-scheduler"})
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.plane.kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "profiles": [profile],
        }
        if repeatable:
            given = profile.get("plugins", {}).get("multiPoint", {}).get("enabled", [])
            weights = DEFAULT_WEIGHTS | {p["name"]: p["weight"] for p in given}
            profile["plugins"] = {
                "multiPoint": {"enabled": [{"name": n, "weight": w * SCALE} for n, w in weights.items()]}
            }
            config["percentageOfNodesToScore"] = 100
            config["extenders"] = [
                {
                    "urlPrefix": f"http://127.0.0.1:{self.extender.server_port}",
                    "prioritizeVerb": "rank",
                    "weight": 1,
                    "nodeCacheCapable": True,
                    "httpTimeout": "60s",
                }
            ]
        path = self.plane.folder / "scheduler.json"
        path.write_text(json.dumps(config))
        logging = ["--vmodule=schedule_one=10"] if log_scores else []
        self.process = self.plane.spawn("kube-scheduler", f"--config={path}", "--secure-port=0", *logging)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def scores(self):
        """{pod: {node: {plugin: weighted score}}}, for the pods that had two or more nodes to choose from."""
        found = defaultdict(lambda: defaultdict(dict))
        for pod, plugin, node, score in SCORE_LINE.findall((self.plane.folder / "kube-scheduler.log").read_text()):
            found[pod][node][plugin] = int(score) // SCALE
        return found
