"""The account pages and the REST docs, in Chromium."""

from playwright.sync_api import expect

from tests.support.server import Api

PASSWORD = "a long enough phrase"


def test_an_admin_invites_a_viewer_who_sets_a_password_and_makes_a_token(page, browser, server):
    page.goto("/users/")
    page.get_by_label("Name").fill("newcomer")
    page.get_by_role("button", name="Add user").click()
    link = page.locator("#sign-in-link code").inner_text()

    with browser.new_context(base_url=server.url) as context:
        other = context.new_page()
        other.goto(link)
        other.get_by_role("button", name="Sign in as newcomer").click()
        other.get_by_role("navigation", name="Main").get_by_text("Settings").click()
        other.get_by_role("link", name="Account").click()
        other.get_by_label("New password", exact=True).fill(PASSWORD)
        other.get_by_label("New password again").fill(PASSWORD)
        other.get_by_role("button", name="Save password").click()
        other.get_by_role("button", name="Sign out").click()
        other.goto("/tokens/")
        other.get_by_label("Username").fill("newcomer")
        other.get_by_label("Password").fill(PASSWORD)
        other.get_by_role("button", name="Sign in").click()

        other.get_by_label("Name").fill("script")
        other.get_by_role("button", name="Make token").click()
        api = Api(server.url, other.locator("#new-token code").inner_text())
        assert api.get("/api/v1/snapshots/").ok
        other.once("dialog", lambda dialog: dialog.accept())
        other.get_by_role("button", name="Revoke script").click()
        expect(other.get_by_text("Revoked script.")).to_be_visible()
        assert api.get("/api/v1/snapshots/").status_code == 401

    page.goto("/audit/")
    page.get_by_label("Search").fill("newcomer revoked")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_rest_docs_make_a_real_request_under_the_strict_policy(page):
    page.goto("/api/v1/docs/")
    operation = page.locator("#operations-tokens-tokens_create")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.locator("textarea").fill('{"name": "from the docs", "role": "viewer"}')
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text("201")
