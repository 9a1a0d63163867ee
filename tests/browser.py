"""JupyterLab in Chromium, as a learner uses it."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def jupyterlab(folder):
    """Start `ascendlab lab` on a folder, and give a browser page that shows it."""
    from playwright.sync_api import sync_playwright

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = [
        "--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=learner",
        f"--LabApp.user_settings_dir={folder}/.settings", f"--LabApp.workspaces_dir={folder}/.workspaces",
        "--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True",
    ]  # fmt: skip
    server = subprocess.Popen([sys.executable, "-m", "ascendlab", "lab", folder, *options], stderr=subprocess.DEVNULL)
    try:
        while not _answers(port):
            assert server.poll() is None, "JupyterLab did not start"
            time.sleep(0.2)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--{flag}" for flag in FLAGS.split()])
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            page.set_default_timeout(120_000)
            page.goto(f"http://127.0.0.1:{port}/?token=learner")
            page.get_by_role("heading", name="0. Start here").wait_for()
            yield page
    finally:
        server.terminate()
        server.wait()


def run_lesson(page, name):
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


def show_widget(page):
    """Scroll to the open lesson's first widget, and give it."""
    page.evaluate(
        """() => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.type == "code"
                && /widgets\\.(explore|step)/.test(cell.model.sharedModel.getSource()));
            return notebook.scrollToItem(index, "start");
        }"""
    )
    widget = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .widget-vbox").first
    widget.locator("img.widget-image").scroll_into_view_if_needed()
    return widget


def drag(page, widget, fractions):
    """Drag the first slider through these fractions of its length."""
    track = widget.locator(".noUi-base").first.bounding_box()
    widget.locator(".noUi-handle").first.hover()
    page.mouse.down()
    for fraction in fractions:
        page.mouse.move(track["x"] + fraction * track["width"], track["y"])
    page.mouse.up()
