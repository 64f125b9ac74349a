"""Each cluster's saved price list."""

import msgspec

from planner.accounts import audit
from planner.accounts.models import User
from planner.engine.money import PriceList
from planner.inventory.models import Cluster
from planner.scenarios.models import SavedPrices


def list_of(cluster: Cluster | int) -> PriceList:
    """Empty if none is saved."""
    saved = SavedPrices.objects.filter(cluster=cluster).first()
    return msgspec.json.decode(saved.text, type=PriceList) if saved else PriceList()


def save_list(cluster: Cluster, prices: PriceList, user: User | None) -> None:
    """An empty list deletes the saved one."""
    if prices:
        SavedPrices.objects.update_or_create(cluster=cluster, defaults={"text": msgspec.json.encode(prices).decode()})
    else:
        SavedPrices.objects.filter(cluster=cluster).delete()
    audit.record(user, "saved the prices of" if prices else "deleted the prices of", cluster)
