"""gunicorn's settings."""

worker_class = "gthread"
threads = 4
limit_request_line = 8190  # the most that gunicorn allows
limit_request_field_size = 64 * 1024  # a sign-on proxy's cookies hold whole tokens
preload_app = True
timeout = 120
graceful_timeout = 2
loglevel = "warning"
control_socket_disable = True
