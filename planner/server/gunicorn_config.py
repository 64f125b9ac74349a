"""gunicorn's settings."""

import gc

worker_class = "gthread"
threads = 4
limit_request_line = 8190  # the most that gunicorn allows
limit_request_field_size = 64 * 1024  # a sign-on proxy's cookies hold whole tokens
preload_app = True
timeout = 120
graceful_timeout = 2
loglevel = "warning"
control_socket_disable = True


def when_ready(arbiter: object) -> None:
    """A large page makes thousands of objects and frees them again, which is no reason to scan all of the others."""
    gc.freeze()
    gc.set_threshold(100_000, 2, 2)
