"""Fixtures for Playwright in Chromium, against a live server with the CSP on."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

AXE = (Path(__file__).parent / "vendor/axe-core/axe.min.js").read_text()
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1440, "height": 900}

expect.set_options(timeout=20_000)  # As patient as other waits are. Benchmarks judge the time.


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not on PATH, so the browser tests cannot run")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright runs an event loop in this thread, which Django takes for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(chromium, live_server):
    """Opens a page, signed in as a person if one is given. A console error fails the test."""
    pages = []

    def open_page(person=None, path=None, **options):
        defaults = {"viewport": DESKTOP, "reduced_motion": "reduce"}
        context = chromium.new_context(base_url=live_server.url, **{**defaults, **options})
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        if person:
            cookie = person.browser.cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": cookie, "url": live_server.url}])
        page = context.new_page()
        page.problems = []
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("dialog", lambda dialog: (page.problems.append(dialog.message), dialog.dismiss()))
        pages.append(page)
        if path:
            page.goto(path)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []


def expect_refusals(page, *statuses):
    """Chromium and htmx log each refused request as an error. These were meant."""
    logged = [f"{words} {status} " for status in statuses for words in ("status of", "Error Code")]
    page.problems[:] = [it for it in page.problems if not any(part in it for part in logged)]


def inspect(page, name):
    """Fails on a serious accessibility finding, or on a page wider than a phone.

    With SCREENSHOTS naming a folder, it also saves the page at both widths, light and dark.
    """
    page.evaluate(f"window.axe || (() => {{ {AXE} }})() || true")
    folder, size = os.environ.get("SCREENSHOTS"), page.viewport_size
    looks = [(PHONE, "dark"), (DESKTOP, "light")]
    for viewport, scheme in [(PHONE, "light"), (DESKTOP, "dark"), *looks] if folder else looks:
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        if folder:
            page.screenshot(path=f"{folder}/{name}-{viewport['width']}-{scheme}.png")
        findings = page.evaluate("axe.run({resultTypes: ['violations']}).then(it => it.violations)")
        serious = [
            (finding["id"], [node["html"][:200] for node in finding["nodes"][:3]])
            for finding in findings
            if finding["impact"] in ("serious", "critical")
        ]
        assert serious == [], (name, viewport, scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
    page.set_viewport_size(size)
