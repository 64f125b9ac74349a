"""Kueue's Configuration, out of the ConfigMap that holds it. Nothing else of any ConfigMap is kept."""

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, kind_key
from planner.kube.structure import checked
from planner.sources.formats import documents_of
from planner.sources.text import Text

CONFIG_MAP = "kueue-manager-config"
FIELD_SELECTOR = f"metadata.name={CONFIG_MAP}"
_KEY = "controller_manager_config.yaml"
_HOMES = ("kueue-system", "openshift-kueue-operator")


def holds_configuration(obj: Obj) -> bool:
    return (obj.get("apiVersion"), obj.get("kind")) == ("v1", "ConfigMap") and isinstance(dig(obj, "data", _KEY), str)


def configuration_in(config_maps: list[Obj]) -> Obj | None:
    """Anyone can make a ConfigMap of that name, so the one in Kueue's own namespace wins. Raises InputError."""
    config_maps = [each for each in config_maps if "config.kueue.x-k8s.io/" in each["data"][_KEY]]
    chosen = [each for each in config_maps if dig(each, "metadata", "namespace") in _HOMES] or config_maps
    if len({each["data"][_KEY] for each in chosen}) > 1:
        places = ", ".join(sorted(str(dig(each, "metadata", "namespace")) for each in chosen))
        raise InputError(f"there are different ones in {places:.200}")
    documents = documents_of(Text(_KEY, chosen[0]["data"][_KEY].encode(errors="replace"))) if chosen else ()
    return next((checked(each.obj) for each in documents if kind_key(each.obj) == "Configuration"), None)
