"""A Stowplan server, as every command talks to it."""

import sys
import time
from collections.abc import Callable
from typing import Any

import click
import msgspec
import urllib3

from planner import __version__
from planner.engine.wording import printable
from planner.kube.errors import InputError
from planner.sources import http

POLL_SECONDS = 0.3


class ServerRefusal(InputError):
    """The server answered with an error. `answer` is its JSON, if it sent an object."""

    def __init__(self, message: str, url: str, status: int, answer: dict[str, Any]) -> None:
        super().__init__(message, source=url)
        self.status, self.answer = status, answer


class Server:
    """Routes are given below /api/v1/, as in `snapshots/`. Every failure is an InputError."""

    def __init__(self, url: str, token: str, timeout: float = 300) -> None:
        token = token.strip()
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{url!r:.80} is not a URL such as https://stowplan.example.com", field="--server")
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token holds characters that no token has")
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": f"stowplan/{__version__}"}
        self._pool = http.connections(http.proxy_for(url), timeout=timeout, retries=False)

    def get(self, route: str, **query: str) -> Any:
        return self._json(route, self.request("GET", route, fields=query))

    def post(self, route: str, body: Any) -> Any:
        return self._json(route, self.request("POST", route, json=body))

    def post_form(self, route: str, fields: list[tuple[str, str | tuple[str, bytes]]]) -> Any:
        """A value is text, or a file's name and content."""
        return self._json(route, self.request("POST", route, fields=fields))

    def wait(self, route: str, work: dict[str, Any], progress: Callable[[str], None] | None = None) -> dict[str, Any]:
        """Ask `route` about a snapshot or a run until its `state` is final, and give it as it then is."""
        said = ""
        while self._state(route, work) in ("queued", "running"):
            if work.get("progress_text", "") not in ("", said):
                said = work["progress_text"]
                (progress or _show)(said)
            time.sleep(POLL_SECONDS)
            work = self.get(route)
        return work

    def request(self, method: str, route: str, **content: Any) -> bytes:
        """The body of a successful answer."""
        url = self._address(route)
        try:
            # A redirect would take the token elsewhere.
            response = self._pool.request(method, url, headers=self._headers, redirect=False, **content)
        except urllib3.exceptions.HTTPError as error:
            raise InputError(_why_no_answer(error), source=url) from None
        if response.status >= 300:
            raise _refusal(url, response)
        return response.data

    def _address(self, route: str) -> str:
        return f"{self.url}/api/v1/{route}"

    def _json(self, route: str, content: bytes) -> Any:
        try:
            return msgspec.json.decode(content)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._stranger(route) from None

    def _state(self, route: str, work: Any) -> str:
        if not isinstance(work, dict) or "state" not in work:
            raise self._stranger(route)
        return work["state"]

    def _stranger(self, route: str) -> InputError:
        return InputError("does not answer as a Stowplan server does", source=self._address(route))


def _show(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(printable(text), err=True)


def _why_no_answer(error: urllib3.exceptions.HTTPError) -> str:
    cause = error.__cause__ or error.__context__ or error
    # A server that refuses a large upload hangs up before it has read all of it.
    if isinstance(cause, BrokenPipeError | ConnectionResetError):
        return f"the request failed: {cause}. Check the token, and the server's upload limit"
    return f"cannot reach the server: {cause}"


def _refusal(url: str, response: urllib3.BaseHTTPResponse) -> ServerRefusal:
    try:
        answer = msgspec.json.decode(response.data, type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError):
        answer = {}
    reason = answer.get("detail") or answer or response.reason
    if location := response.headers.get("Location"):
        reason = f"it redirects to {location:.200}; give that address as --server"
    return ServerRefusal(f"answered {response.status}: {printable(str(reason))}", url, response.status, answer)
