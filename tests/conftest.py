import json
import os
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from support.programs import PROGRAM, ROOT, install

DATA = Path(os.environ.get("ISOPLETH_DATA", ROOT.parent / "shared/data"))


class CommandLine:
    """Runs the built `isopleth` in a test's own folder."""

    program = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=120,
            **options,
        )
        if os.name == "nt":
            # Tests spell paths with slashes. JSON doubles a backslash.
            done.stdout = done.stdout.replace("\\" * (2 if "--json" in arguments else 1), "/")
            done.stderr = done.stderr.replace("\\", "/")
        assert done.returncode == status, done.stderr
        return done

    def records(self, *arguments, **options):
        """What `--json` prints: an object for each input."""
        lines = self(*arguments, "--json", **options).stdout.split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def record(self, *arguments, **options):
        (only,) = self.records(*arguments, **options)
        return only


@pytest.fixture
def cli(tmp_path):
    return CommandLine(tmp_path)


@pytest.fixture(scope="module")
def browser():
    sync_api = import_module("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def page(browser):
    """A tab of Chromium. An error on its page, or any request, fails the test."""
    page = browser.new_page()
    problems = []
    page.on("console", lambda note: note.type != "error" or problems.append(note.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request))
    yield page
    page.close()
    assert problems == []


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository cannot include."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets: set ISOPLETH_DATA to their folder")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the data is, or is said to be, a test that needs it may not skip."""
    report = yield
    expected = DATA.is_dir() or "ISOPLETH_DATA" in os.environ
    if expected and report.skipped and "data" in getattr(item, "fixturenames", ()):
        report.outcome = "failed"
        report.longrepr = f"it skipped, though its data should be in {DATA}: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree. It is moved, so that nothing can depend on its first place."""
    folder = tmp_path_factory.mktemp("installed")
    install(folder / "first")
    return (folder / "first").rename(folder / "second place")
