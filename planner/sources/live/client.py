"""GET requests to an API server, with timeouts and back-off."""

import ssl
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import msgspec
import urllib3

from planner import __version__
from planner.kube.errors import InputError
from planner.sources import http, limits
from planner.sources.live.credentials import Credential, Credentials, Fetch, bearer
from planner.sources.live.endpoint import Endpoint, load_certificate

CONNECT_SECONDS = 10
READ_SECONDS = 70  # an API server gives up on a list after 60
ATTEMPTS = 6
FIRST_WAIT, LONGEST_WAIT = 0.5, 30
CONNECTIONS = 16
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": f"stowplan/{__version__}"}


class ClusterError(InputError):
    """The cluster could not be read. `status` is the HTTP status, or 0 if there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class _Passing(ClusterError):
    """A failure that may be gone at the next attempt."""

    retry_after = 0.0


class ApiServer:
    """A context manager. `on_wait` hears of each pause, and may raise to stop."""

    def __init__(
        self, endpoint: Endpoint, fetch: Fetch | None = None, proxy: str = "", headers: Sequence[tuple[str, str]] = ()
    ) -> None:
        """`fetch` gives credentials in place of the endpoint's token."""
        self.url = endpoint.server
        self.credentials = Credentials(fetch or partial(Credential, bearer(endpoint.token)))
        self.tls, self.certificate = endpoint.tls_context(), ""
        self.headers = urllib3.HTTPHeaderDict([*_HEADERS.items(), *headers])
        self.pool = http.connections(
            proxy, maxsize=CONNECTIONS, ssl_context=self.tls, server_hostname=endpoint.tls_name or None
        )
        self.attempts = ATTEMPTS
        self.on_wait: Callable[[str], None] = lambda reason: None
        self.allow(600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.pool.clear()

    def allow(self, seconds: float) -> None:
        """Set the time that all further requests may take together."""
        self.seconds, self.deadline = seconds, time.monotonic() + seconds

    def get(self, path: str, answer_type: Any = dict, **query: object) -> Any:
        """The decoded answer. A 429, a 5xx and a broken connection are tried again, each time after a longer wait."""
        attempt = 0
        while True:
            try:
                return self.get_once(path, answer_type, READ_SECONDS, query)
            except _Passing as error:
                wait = min(max(FIRST_WAIT * 2**attempt, error.retry_after), LONGEST_WAIT)
                attempt += 1
                if attempt >= self.attempts or time.monotonic() + wait > self.deadline:
                    tries = f" (tried {attempt} times)" if attempt > 1 else ""
                    raise ClusterError(error.message + tries, error.status) from None
                self.on_wait(f"{error.message}; trying again")
                time.sleep(wait)

    def get_once(self, path: str, answer_type: Any, seconds: float, query: dict[str, Any] | None = None) -> Any:
        credential = self.credentials.current()
        response, body = self._send(path, seconds, query or {}, credential)
        if response.status == 401 and self.credentials.replace(credential):
            response, body = self._send(path, seconds, query or {}, self.credentials.current())
        if response.status != 200:
            raise self._refusal(path, response, body)
        try:
            return msgspec.json.decode(body, type=answer_type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if "truncated" in str(error):
                raise _Passing(f"the answer of {self.url} to {path} was cut short") from None
            raise ClusterError(f"{self.url} did not answer {path} as a Kubernetes API server does") from None

    def _send(self, path: str, seconds: float, query: dict[str, Any], credential: Credential) -> tuple[Any, bytearray]:
        left = self._time_left()
        if credential.certificate not in ("", self.certificate):
            load_certificate(self.tls, credential.certificate, credential.key)
            self.certificate = credential.certificate
            self.pool.clear()  # open connections still show the old one
        headers = self.headers | ({"Authorization": credential.authorization} if credential.authorization else {})
        try:
            response = self.pool.request(
                "GET",
                self.url + path,
                fields={name: str(value) for name, value in query.items() if value},
                headers=headers,
                timeout=urllib3.Timeout(connect=min(CONNECT_SECONDS, left), read=min(seconds, left)),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            return response, self._body(response)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._no_answer(error) from None
        except ValueError:  # its text would quote the header
            raise ClusterError("the address or the token holds characters that HTTP does not allow") from None

    def _time_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise ClusterError(f"reading {self.url} timed out after {self.seconds:g} seconds")
        return left

    def _body(self, response: Any) -> bytearray:
        body = bytearray()
        try:
            while block := response.read1(2**20, decode_content=True):
                body += block
                self._time_left()
                if len(body) > limits.PAGE_BYTES:
                    raise limits.LimitExceeded("the size of one answer", f"{limits.PAGE_BYTES // 2**20} MiB")
        except BaseException:
            response.close()
            raise
        response.release_conn()
        return body

    def _no_answer(self, error: Exception) -> ClusterError:
        failures = urllib3.exceptions
        cause = error.args[0] if error.args else None
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ClusterError(f"the certificate of {self.url} is not trusted ({cause.verify_message}); check the CA")
        if isinstance(error, failures.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return ClusterError(f"no TLS connection to {self.url} could be made ({getattr(cause, 'reason', cause)})")
        if "407" in str(error).split() or "authentication" in str(error):
            return ClusterError(f"the proxy to {self.url} did not accept the user and password in its address")
        if isinstance(error, failures.ProxyError):
            return _Passing(f"the proxy to {self.url} failed: {str(error.original_error).rpartition('] ')[2]:.200}")
        if isinstance(error, failures.NameResolutionError):
            return _Passing(f"the host name in {self.url} does not resolve")
        if isinstance(error, failures.NewConnectionError):
            return _Passing(f"cannot connect to {self.url}: {str(error).rpartition('] ')[2]}")
        if isinstance(error, failures.TimeoutError | TimeoutError):
            return _Passing(f"{self.url} timed out")
        return _Passing(f"the connection to {self.url} broke ({type(error).__name__})")

    def _refusal(self, path: str, response: Any, body: bytearray) -> ClusterError:
        status = response.status
        said = _status_message(body)
        if status == 401 or (status == 403 and "system:anonymous" in said):
            return ClusterError(f"{self.url} did not accept the credentials: they are missing, wrong or expired", 401)
        if 300 <= status < 400:
            return ClusterError(f"{self.url} answered with a redirect ({status}), which is refused", status)
        message = f"{self.url} answered {path} with HTTP {status}{': ' if said else ''}{said}"
        if status != 429 and status < 500:
            return ClusterError(message, status)
        error = _Passing(message, status)
        if (asked := response.headers.get("Retry-After", "")).isdecimal():
            error.retry_after = float(asked[:6])
        return error


def _status_message(body: bytearray) -> str:
    """Only a Kubernetes Status is quoted: what another sort of server says is not ours to show."""
    try:
        status = msgspec.json.decode(body, type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return ""
    return f"{status.get('message') or ''!s:.300}" if status.get("kind") == "Status" else ""
