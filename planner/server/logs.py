"""Structured logs: one JSON object a line, and one line a request."""

import json
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponse

log = logging.getLogger("planner.request")

View = Callable[[HttpRequest], HttpResponse]


class JsonFormatter(logging.Formatter):
    """Adds what a caller passes as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def request_log_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        if log.isEnabledFor(logging.INFO):
            fields = {
                "method": request.method,
                "path": request.path,  # never the query, where a sign-in link keeps its secret
                "status": response.status_code,
                "ms": round((time.monotonic() - started) * 1000),
                "user": getattr(getattr(request, "user", None), "username", ""),
            }
            log.info("%(method)s %(path)r %(status)d", fields, extra={"fields": fields})
        return response

    return middleware
