import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page that a command writes. Any error or request of that page fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 860}, offline=True)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def show(*arguments, status=0):
        program = os.environ.get("PLANSIGHT", ROOT / "target/debug/plansight")
        run = subprocess.run([program, *arguments, "--format", "html"], cwd=ROOT, capture_output=True, check=False)
        assert run.returncode == status, run.stderr
        (tmp_path / "page.html").write_bytes(run.stdout)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    context.close()
    assert faults == []
