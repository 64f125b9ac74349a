"""Sign-on in Chromium, through nginx and against an OpenID Connect provider, all on loopback."""

import json
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.programs import ROOT, free_port, missing, program
from tests.support.server import Api, Server
from tests.support.services import listening

PROVIDER = ROOT / ".tools/npm/node_modules/oidc-provider/lib/index.js"

# The Host header becomes the upstream's name, as nginx has it unless told otherwise.
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; large_client_header_buffers 4 32k;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream stowplan_web {{ server 127.0.0.1:{upstream}; }}
  server {{
    listen 127.0.0.1:{port};
    location / {{ proxy_pass http://stowplan_web; proxy_set_header X-Forwarded-User $cookie_vouched; }}
  }}
}}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port, provider_port = tmp_path_factory.mktemp("sign-on"), free_port(), free_port()
    url, issuer = f"http://localhost:{port}", f"http://127.0.0.1:{provider_port}"
    env = {
        "STOWPLAN_URL": url,
        "STOWPLAN_WEB_PROCESSES": "1",
        "STOWPLAN_TRUSTED_PROXIES": "127.0.0.1",
        "STOWPLAN_PROXY_USER_HEADER": "X-Forwarded-User",
        "STOWPLAN_OIDC_ISSUER": issuer,
        "STOWPLAN_OIDC_CLIENT_ID": "stowplan",
        "STOWPLAN_OIDC_CLIENT_SECRET": "for-tests",
        "STOWPLAN_OIDC_ADMIN_GROUPS": "platform",
        "STOWPLAN_OIDC_VIEWER_GROUPS": "staff, ML Team",
    }
    if not PROVIDER.exists():
        missing("oidc-provider", "npm install --no-save --prefix .tools/npm oidc-provider@8")
    script, callback = ROOT / "tests/support/provider.mjs", f"{url}/sign-in/oidc/callback/"
    provider = [program("node"), script, PROVIDER, str(provider_port), callback]
    with listening(provider, provider_port), Server(folder, "--no-demo", "--only", "web", env=env) as server:
        (folder / "nginx.conf").write_text(NGINX.format(upstream=server.port, port=port))
        with listening([program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port):
            yield SimpleNamespace(url=url, server=server)


@pytest.fixture
def tab(browser, site):
    expect.set_options(timeout=60_000)
    with browser.new_context(base_url=site.url) as context:
        context.add_cookies([{"name": f"big{n}", "value": "x" * 4000, "url": site.url} for n in range(4)])
        yield context.new_page()


def to_provider(tab, path="/"):
    tab.context.clear_cookies(domain="127.0.0.1")  # the provider's own session
    tab.goto(path)
    tab.get_by_role("link", name="Continue with single sign-on").click()


def sign_on(tab, subject, path="/", **claims):
    to_provider(tab, path)
    tab.locator("input[name=claims]").fill(json.dumps({"sub": subject, **claims}))
    tab.get_by_role("button", name="Allow").click()


def test_groups_give_the_role_at_each_sign_on_and_the_subject_the_identity(tab, site):
    sign_on(tab, "auth0|123", "/tokens/", preferred_username="ann", groups=["ML Team", "platform"])
    tab.get_by_label("Name").fill("script")
    tab.get_by_role("button", name="Make token").click()
    api = Api(site.server.url, tab.locator("#new-token code").inner_text())
    tab.goto("/account/")
    expect(tab.get_by_text("signed in as ann, with the admin role")).to_be_visible()
    expect(tab.get_by_label("New password")).to_have_count(0)

    tab.get_by_role("button", name="Sign out").click()
    sign_on(tab, "auth0|123", preferred_username="ann", groups=["others"])
    expect(tab.get_by_text("You are in no group that may use Stowplan.")).to_be_visible()
    assert api.get("/api/v1/clusters/").status_code == 401

    sign_on(tab, "auth0|123", "/account/", preferred_username="renamed", groups=["ML Team"])
    expect(tab.get_by_text("signed in as ann, with the viewer role")).to_be_visible()
    assert api.get("/api/v1/clusters/").ok


def test_a_sign_on_that_is_denied_or_was_never_started_says_so(tab):
    to_provider(tab)
    tab.get_by_role("button", name="Deny").click()
    expect(tab.get_by_text("The sign-on did not complete (access_denied)")).to_be_visible()
    tab.goto("/sign-in/oidc/callback/?code=old&state=old")
    expect(tab.get_by_text("The sign-on did not complete (mismatching_state)")).to_be_visible()


def test_a_proxy_names_the_user(tab, site):
    name = "accounts.google.com:ann@example.com"
    tab.context.add_cookies([{"name": "vouched", "value": name, "url": site.url}])
    tab.goto("/account/")
    expect(tab.get_by_text(f"signed in as {name}, with the viewer role")).to_be_visible()
