"""The default plugins, in the order that upstream runs their filters."""

from planner.engine.scheduler.framework import Plugin
from planner.engine.scheduler.plugins.dynamicresources import DynamicResources
from planner.engine.scheduler.plugins.imagelocality import ImageLocality
from planner.engine.scheduler.plugins.interpodaffinity import InterPodAffinity
from planner.engine.scheduler.plugins.nodeaffinity import NodeAffinity
from planner.engine.scheduler.plugins.nodedeclaredfeatures import NodeDeclaredFeatures
from planner.engine.scheduler.plugins.nodeports import NodePorts
from planner.engine.scheduler.plugins.noderesourcesbalancedallocation import NodeResourcesBalancedAllocation
from planner.engine.scheduler.plugins.noderesourcesfit import NodeResourcesFit
from planner.engine.scheduler.plugins.nodeunschedulable import NodeUnschedulable
from planner.engine.scheduler.plugins.nodevolumelimits import NodeVolumeLimits
from planner.engine.scheduler.plugins.podtopologyspread import PodTopologySpread
from planner.engine.scheduler.plugins.tainttoleration import TaintToleration
from planner.engine.scheduler.plugins.volumebinding import VolumeBinding
from planner.engine.scheduler.plugins.volumerestrictions import VolumeRestrictions
from planner.engine.scheduler.plugins.volumezone import VolumeZone

PLUGINS: list[type[Plugin]] = [
    NodeUnschedulable,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
    NodeResourcesBalancedAllocation,
    ImageLocality,
    NodeDeclaredFeatures,
]

# Upstream's other plugins. The queue and the cycle do their work, or they have none to do in a simulation.
BUILT_IN = [
    "SchedulingGates",
    "PrioritySort",
    "NodeName",
    "DefaultPreemption",
    "GangScheduling",
    "DefaultBinder",
    "EBSLimits",
    "GCEPDLimits",
    "AzureDiskLimits",
    "CinderLimits",
]
