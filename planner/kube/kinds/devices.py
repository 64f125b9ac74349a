"""Dynamic resource allocation. Specs keep the fields that we do not know, since the allocator must say so of them."""

from planner.kube.fields import (
    AMOUNTS,
    ANY,
    MAP,
    METADATA,
    NODE_SELECTOR,
    OTHERS,
    QUANTITY,
    TAINT,
    TOLERATION,
    FromDraft,
    MapOf,
    Required,
    Shape,
    text,
    whole,
)
from planner.kube.meta import DRA
from planner.kube.record import Kind

_CEL_SELECTORS = whole([{"cel": {"expression": str}}])
_COUNTERS = MapOf({"value": QUANTITY})
_NODE_SELECTION = {"nodeName": str, "nodeSelector": NODE_SELECTOR, "allNodes": bool}
_POLICY = {
    "default": QUANTITY,
    "validValues": [QUANTITY],
    "validRange": dict.fromkeys(("min", "max", "step"), QUANTITY),
}
_ATTRIBUTE: Shape = {"int": int, "bool": bool, "string": str, "version": str}
_DEVICE = _NODE_SELECTION | {
    "attributes": MapOf(_ATTRIBUTE | {f"{name}s": [sort] for name, sort in _ATTRIBUTE.items()}),
    "capacity": MapOf({"value": QUANTITY, "requestPolicy": _POLICY}),
    "consumesCounters": [{"counterSet": str, "counters": _COUNTERS}],
    "taints": [TAINT],
    "allowMultipleAllocations": bool,
    "bindsToNode": bool,
    "bindingConditions": [str],
}
_SLICE_SPEC = _NODE_SELECTION | {
    "driver": Required(str),
    "pool": {"name": str, "generation": int, "resourceSliceCount": int},
    "perDeviceNodeSelection": bool,
    "sharedCounters": [{"name": str, "counters": _COUNTERS}],
    "devices": [_DEVICE | {"name": Required(str), "basic": _DEVICE}],
}
_NAMED_ATTRIBUTE = _ATTRIBUTE | {
    "name": str,
    "quantity": QUANTITY,
    "intSlice": {"ints": [int]},
    "stringSlice": {"strings": [str]},
}
_SLICE = {
    "spec": whole(_SLICE_SPEC),
    **text("nodeName driverName"),
    "namedResources": whole({"instances": [{"name": Required(str), "attributes": [_NAMED_ATTRIBUTE]}]}),
}
# In v1alpha3 a device's capacity is a bare quantity, not a map with a `value`.
_OLD_DEVICES = [{"name": Required(str), "basic": _DEVICE | {"capacity": AMOUNTS}}]
_OLD_SLICE = {"spec": whole(_SLICE_SPEC | {"devices": _OLD_DEVICES})}

_CONFIG = FromDraft([MAP])
_REQUEST = text("name deviceClassName allocationMode") | {
    "count": int,
    "adminAccess": bool,
    "selectors": _CEL_SELECTORS,
    "tolerations": [TOLERATION],
    "capacity": {"requests": AMOUNTS},
}
_REFERENCE = text("apiGroup kind name namespace")
_CLAIM_SPEC = {
    "devices": {
        "requests": whole([_REQUEST | {"exactly": _REQUEST, "firstAvailable": [_REQUEST]}]),
        "constraints": whole([{"requests": [str], "matchAttribute": str, "distinctAttribute": str}]),
        "config": _CONFIG,
        OTHERS: ANY,
    },
    "resourceClassName": str,
    "parametersRef": _REFERENCE,
    OTHERS: ANY,
}
_RESULT = text("request driver pool device") | {
    "adminAccess": bool,
    "consumedCapacity": AMOUNTS,
    "tolerations": [TOLERATION],
}
_HANDLE = {"driverName": str, "structuredData": {"nodeName": str, "results": [{"namedResources": {"name": str}}]}}
_CLAIM_STATUS = {
    "driverName": str,
    "deallocationRequested": bool,
    "reservedFor": [text("apiGroup resource name uid")],
    "allocation": {
        "devices": {"results": whole([_RESULT]), "config": _CONFIG},
        "nodeSelector": NODE_SELECTOR,
        "availableOnNodes": NODE_SELECTOR,
        "resourceHandles": [_HANDLE],
        "shareable": bool,
        **text("controller allocationTimestamp"),
    },
}
_CLASS = {
    "spec": {
        "selectors": _CEL_SELECTORS,
        "extendedResourceName": str,
        "suitableNodes": NODE_SELECTOR,
        "config": _CONFIG,
        OTHERS: ANY,
    }
}
_TAINT_TARGET = text("driver pool device deviceClassName") | {"selectors": _CEL_SELECTORS}
_TAINT_RULE = {"spec": whole({"deviceSelector": _TAINT_TARGET, "taint": TAINT})}

_NAMED_CLASS = {
    "driverName": str,
    "structuredParameters": bool,
    "suitableNodes": NODE_SELECTOR,
    "parametersRef": _REFERENCE,
}
_NAMED_FILTERS = [{"driverName": str, "namedResources": {"selector": str}, "vendorParameters": FromDraft(ANY)}]
_CLASS_PARAMETERS = {"filters": _NAMED_FILTERS, "generatedFrom": _REFERENCE, "vendorParameters": FromDraft(ANY)}
_CLAIM_PARAMETERS = {
    "shareable": bool,
    "driverRequests": [{"driverName": str, "requests": _NAMED_FILTERS, "vendorParameters": FromDraft(ANY)}],
    "generatedFrom": _REFERENCE,
}
_CLAIM_TEMPLATE = {"spec": {"metadata": METADATA, "spec": _CLAIM_SPEC}}

KINDS = [
    Kind("ResourceSlice", DRA, "resourceslices", False, _SLICE, fields_in={"v1alpha3": _OLD_SLICE}),
    Kind("DeviceClass", DRA, "deviceclasses", False, _CLASS),
    Kind("DeviceTaintRule", DRA, "devicetaintrules", False, _TAINT_RULE),
    Kind("ResourceClaim", DRA, "resourceclaims", True, {"spec": _CLAIM_SPEC, "status": _CLAIM_STATUS}),
    Kind("ResourceClaimTemplate", DRA, "resourceclaimtemplates", True, _CLAIM_TEMPLATE),
    Kind("ResourceClass", DRA, "resourceclasses", False, _NAMED_CLASS),
    Kind("ResourceClassParameters", DRA, "resourceclassparameters", True, _CLASS_PARAMETERS),
    Kind("ResourceClaimParameters", DRA, "resourceclaimparameters", True, _CLAIM_PARAMETERS),
]
