"""The address guard. Refused addresses are only ever given to pure functions, and connections stay on loopback."""

import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from planner.accounts import outbound
from planner.accounts.addresses import AddressRefused, check_url
from tests.support.programs import free_port, program
from tests.support.services import listening, self_signed


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://169.254.1.2/", "link-local"),
        ("https://169.254.1.2.:6443", "link-local"),
        ("https://2851995906/", "link-local"),
        ("https://0xa9fe0102/", "link-local"),
        ("https://0251.0376.1.2/", "link-local"),
        ("https://[fe80::1%25eth0]/", "link-local"),
        ("https://[::ffff:169.254.1.2]/", "link-local"),
        ("https://[64:ff9b::a9fe:102]/", "link-local"),
        ("https://[2002:a9fe:102::]/", "link-local"),
        ("https://[fd00:ec2::1234]/", "metadata"),
        ("https://0.0.0.0/", "one host"),
        ("https://user:secret@example.com/", "user name"),
        ("https://example.com\\@example.org/", "backslash"),
        ("https://example.com/\r\nHost: x", "control"),
        ("https://example.com:99999/", "port"),
        ("https://[::1/", "host"),
        ("file:///tmp/x", "must start with"),
        ("example.com", "must start with"),
    ],
)
def test_refused(url, reason):
    with pytest.raises(AddressRefused, match=reason):
        check_url(url)


@pytest.mark.parametrize("url", ["https://example.com/a?b=c", "https://10.0.0.1:6443", "http://[::1]:80"])
def test_allowed(url):
    assert check_url(url) is None


def test_a_name_is_refused_if_any_of_its_addresses_is(monkeypatch):
    answers = [(0, 0, 0, "", (address, 443)) for address in ("127.0.0.1", "169.254.1.2")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: answers)
    with pytest.raises(AddressRefused, match="link-local"):
        outbound.resolve("example.com", 443)


@pytest.fixture
def receiver(request, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(307 if self.path == "/moved" else 204)
            self.send_header("Location", "/hook")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        if getattr(request, "param", "") == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*(pair := self_signed(tmp_path)))
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
            monkeypatch.setenv("SSL_CERT_FILE", str(pair[0]))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_post_arrives_and_a_redirect_is_not_followed(receiver):
    assert outbound.post_json(receiver.url + "/hook", {"a": 1}) == 204
    with pytest.raises(AddressRefused, match="redirect"):
        outbound.post_json(receiver.url + "/moved", {})
    assert receiver.received == [("/hook", b'{"a":1}'), ("/moved", b"{}")]


def test_the_resolved_address_is_checked_before_connecting(receiver, monkeypatch):
    def refuse(address):
        raise AddressRefused(f"{address} is refused")

    monkeypatch.setattr(outbound, "check_ip", refuse)
    with pytest.raises(AddressRefused, match=r"127\.0\.0\.1"):
        outbound.post_json(receiver.url + "/hook", {})
    assert receiver.received == []


@pytest.mark.parametrize("receiver", ["http", "https"], indirect=True)
def test_a_post_goes_through_the_proxy_and_is_guarded_there_too(receiver, tmp_path, monkeypatch):
    def refuse(address):
        raise AddressRefused(f"{address} is refused")

    port, config, log = free_port(), tmp_path / "proxy.conf", tmp_path / "proxy.log"
    config.write_text(f'Listen 127.0.0.1\nPort {port}\nBasicAuth ann secret\nLogFile "{log}"\nLogLevel Connect\n')
    monkeypatch.setenv(f"{receiver.url.partition(':')[0].upper()}_PROXY", f"http://ann:secr%65t@127.0.0.1:{port}")
    with listening([program("tinyproxy"), "-d", "-c", config], port):
        assert outbound.post_json(receiver.url + "/hook", {}) == 204
        assert f"127.0.0.1:{receiver.server_port}" in log.read_text()
        with pytest.raises(AddressRefused, match="redirect"):
            outbound.post_json(receiver.url + "/moved", {})
    with monkeypatch.context() as patch, pytest.raises(AddressRefused):
        patch.setattr(outbound, "check_ip", refuse)
        outbound.post_json(receiver.url + "/hook", {})

    monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.0/8")
    assert outbound.post_json(receiver.url + "/direct", {}) == 204
    assert [path for path, _ in receiver.received] == ["/hook", "/moved", "/direct"]
