"""The embedded broker: kombu's filesystem transport, without its races on half-written files."""

import os
import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # Only fanout needs the routing table that the parent shares through files.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        # A worker that took the file before it was written would crash on it, so it gets its name last.
        stem = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}"
        stem.write_text(dumps(payload))
        os.rename(stem, f"{stem}.{queue}.msg")


class Transport(filesystem.Transport):
    Channel = Channel

    @property
    def default_connection_params(self) -> dict[str, Any]:
        return {"hostname": "", "port": None}
