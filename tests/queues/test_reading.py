"""Kueue's objects, as they are dumped and drafted."""

import json

import pytest
import yaml

from planner.engine.kueue.settings import Settings
from planner.kube.validation import check_draft
from planner.kube.versions import NEWEST
from planner.sources.files import read_snapshot
from planner.sources.inputs import NamedBytes
from tests.queues import build
from tests.queues.build import API, GPU, HOST, KEY, RACK
from tests.support.build import node, obj


def config_map(namespace, config):
    data = {"controller_manager_config.yaml": config if isinstance(config, str) else yaml.safe_dump(config)}
    return obj("v1", "ConfigMap", "kueue-manager-config", namespace, data=data)


def dumped(*config_maps):
    """Two lists in one file, as the dump command writes them."""
    lists = [{"apiVersion": "v1", "kind": "List", "items": items} for items in (config_maps, [node("n1")])]
    return read_snapshot(
        [NamedBytes("snapshot.json", "\n".join(json.dumps(each, indent=2) for each in lists).encode())]
    )


def test_the_configuration_comes_from_kueues_own_config_map_without_its_credentials():
    secret = {"multiKueue": {"clusterProfile": {"accessProviders": [{"execConfig": {"args": ["hunter2"]}}]}}}
    real = config_map("kueue-system", build.configuration(fairSharing={}, **secret))
    objects = dumped(config_map("tenant", build.configuration(manageJobsWithoutQueueName=True)), real)
    assert (Settings(objects).fair, Settings(objects).manages_unlabelled) == (True, False)
    assert "hunter2" not in json.dumps(list(objects))


def test_a_broken_configuration_is_unreadable_and_the_rest_is_imported():
    objects = dumped(config_map("kueue-system", f"apiVersion: config.{API}\nkind: Configuration\nfairSharing: [1"))
    assert objects.info.forbidden("Configuration")
    assert objects.counts() == {"Node": 1}


@pytest.mark.parametrize(("section", "fair"), [({"enable": True}, True), ({"enable": False}, False), ({}, False)])
def test_v1beta1_shares_fairly_only_when_it_says_enable(section, fair):
    older = build.configuration(fairSharing=section) | {"apiVersion": "config.kueue.x-k8s.io/v1beta1"}
    assert Settings(dumped(config_map("kueue-system", older))).fair is fair


def queue(quota=None, **spec):
    return build.cluster_queue("q", build.quotas(8, **quota or {}), **spec)


QUOTA = "spec.resourceGroups[0].flavors[0].resources[2]"
NOTES = "spec.template.metadata.annotations"
LAYERS = "podset-slice-required-topology-constraints"
REFUSED = [
    (queue({"borrowingLimit": 4}), f"{QUOTA}.borrowingLimit", "only in a cohort"),
    (queue({"lendingLimit": 9}, cohortName="all"), f"{QUOTA}.lendingLimit", "nominalQuota"),
    (queue({"nominalQuota": "8 GPUs"}), f"{QUOTA}.nominalQuota", "not a quantity"),
    (queue({"nominalQuota": -1}), f"{QUOTA}.nominalQuota", "greater than or equal to 0"),
    (queue({"borrowinglimit": 4}), f"{QUOTA}.borrowinglimit", 'did you mean "borrowingLimit"'),
    (queue({"name": "amd.com/gpu"}), f"{QUOTA}.name", GPU),
    (queue({"flavors": ("h100", "h100")}), "spec.resourceGroups[0].flavors[1].name", "Duplicate"),
    (queue(cohort="all"), "spec.cohort", '"cohortName"'),
    (queue(cohortName="all") | {"apiVersion": KEY + "v1beta1"}, "spec.cohortName", '"cohort"'),
    (queue() | {"apiVersion": KEY + "v1"}, "apiVersion", "v1beta2"),
    (queue(queueingStrategy="FIFO"), "spec.queueingStrategy", "StrictFIFO"),
    (
        queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
        "spec.preemption.borrowWithinCohort.policy",
        "reclaimWithinCohort",
    ),
    (obj(API, "LocalQueue", "main", "a", spec={}), "spec.clusterQueue", "Required"),
    (build.flavor(topologyName="racks"), "spec.nodeLabels", "at least one"),
    (
        obj(API, "Topology", "t", spec={"levels": [{"nodeLabel": HOST}, {"nodeLabel": RACK}]}),
        "spec.levels[0].nodeLabel",
        "lowest",
    ),
    (build.configuration(fairSharing={"preemptionStrategies": ["Any"]}), "fairSharing.preemptionStrategies[0]", "Less"),
    (
        build.job("j", "a", notes={"podset-required-topology": RACK, "podset-preferred-topology": RACK}),
        NOTES,
        "only one",
    ),
    (build.job("j", "a", notes={"podset-slice-size": "2"}), f"{NOTES}[{KEY}podset-slice-required-topology]", "both"),
    (build.job("j", "a", notes={LAYERS: "rack=4"}), f"{NOTES}[{KEY}{LAYERS}]", "JSON"),
    (
        build.job("j", "a", notes={"podset-slice-required-topology": RACK, "podset-slice-size": "2"}),
        "spec",
        "fewer pods",
    ),
    (build.job("j", "a", notes={"podset-required-topology": RACK, "podset-group-name": "g"}), "spec", "two pod sets"),
]


@pytest.mark.parametrize(("drafted", "field", "words"), REFUSED)
def test_what_kueue_refuses_is_refused_with_its_field(drafted, field, words):
    (found,) = check_draft([drafted], NEWEST)
    assert (found.severity, found.field) == ("error", field)
    assert words in found.message


def test_a_queue_that_selects_no_namespace_is_pointed_out():
    (found,) = check_draft([queue(namespaceSelector=None)], NEWEST)
    assert (found.severity, found.field) == ("warning", "spec.namespaceSelector")
