"""JupyterLab in Chromium, as a learner uses it."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium() -> Iterator[Any]:
    """A page of a browser of its own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--{flag}" for flag in FLAGS.split()])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        yield page


@contextmanager
def jupyterlab(folder: Path) -> Iterator[Any]:
    """Start `ascendlab lab` on a folder, and give a browser page that shows it."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = [
        "--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=learner",
        f"--LabApp.user_settings_dir={folder}/.settings", f"--LabApp.workspaces_dir={folder}/.workspaces",
        "--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True",
    ]  # fmt: skip
    command = [sys.executable, "-m", "ascendlab", "lab", str(folder), *options]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not _answers(port):
            assert server.poll() is None, "JupyterLab did not start"
            time.sleep(0.2)
        with chromium() as page:
            page.goto(f"http://127.0.0.1:{port}/?token=learner")
            page.get_by_role("heading", name="0. Start here").wait_for()
            yield page
    finally:
        server.terminate()
        server.wait()


def run_lesson(page: Any, name: str) -> None:
    """Open a lesson and run all its cells."""
    page.evaluate(
        """async path => {
            const panel = await jupyterapp.commands.execute("docmanager:open", {path});
            await panel.context.ready;
            await panel.sessionContext.ready;
            await jupyterapp.commands.execute("notebook:run-all-cells");
        }""",
        f"{name}.ipynb",
    )


def show_widget(page: Any) -> Any:
    """Scroll to the open lesson's first widget, and give it."""
    panel = page.evaluate(
        """async () => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.type == "code"
                && /widgets\\.(explore|step|inspect)/.test(cell.model.sharedModel.getSource()));
            await notebook.scrollToItem(index, "start");
            return jupyterapp.shell.currentWidget.id;
        }"""
    )
    widget = page.locator(f"#{panel} .widget-vbox").first
    widget.locator(".al-plot").first.wait_for()
    return widget


def drag(page: Any, widget: Any, fractions: Iterable[float]) -> None:
    """Drag the first slider through these fractions of its length."""
    widget.locator(".noUi-handle").first.hover()
    track = widget.locator(".noUi-base").first.bounding_box()
    page.mouse.down()
    for fraction in fractions:
        page.mouse.move(track["x"] + fraction * track["width"], track["y"])
    page.mouse.up()
