"""gunicorn's settings."""

import os

worker_class = "gthread"
workers = int(os.environ.get("STOWPLAN_WEB_PROCESSES") or 2)
threads = 4
preload_app = True
timeout = 120
graceful_timeout = 2
loglevel = "warning"
control_socket_disable = True
