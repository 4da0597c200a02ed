"""Drives Firefox by keyboard over WebDriver BiDi. Playwright needs its own patched build, which Debian lacks."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from harness.server import TIMEOUT_SECONDS, reserve_port, wait_until
from tests.support.programs import require_program

_KEYS = str.maketrans({"\t": "\ue004", "\n": "\ue007"})
_MAX_TAB_STOPS = 200
_FOCUSED_NAME = (
    "document.activeElement.ariaLabel ?? (document.activeElement.labels?.[0] ?? document.activeElement).textContent"
)


class FirefoxTab:
    def __init__(self, connection):
        self._connection, self._command_ids, self.errors = connection, itertools.count(), []
        self.send_command("session.new", capabilities={})
        self.send_command("session.subscribe", events=["log.entryAdded"])
        self.context = self.send_command("browsingContext.create", type="tab")["context"]

    def send_command(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._command_ids), "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(TIMEOUT_SECONDS)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def navigate(self, url):
        self.send_command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def _evaluate_remote(self, expression):
        target = {"context": self.context}
        response = self.send_command("script.evaluate", expression=expression, target=target, awaitPromise=False)
        assert response["type"] == "success", response["exceptionDetails"]["text"]
        return response["result"]

    def evaluate(self, expression):
        """Return the value of an expression of a primitive type."""
        return self._evaluate_remote(expression).get("value")

    def get_text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.get_text(selector))

    def type_text(self, text):
        """Press each key of `text`, in which a tab is Tab and a newline is Enter."""
        actions = [{"type": kind, "value": key} for key in text.translate(_KEYS) for kind in ("keyDown", "keyUp")]
        source = {"type": "key", "id": "keyboard", "actions": actions}
        self.send_command("input.performActions", context=self.context, actions=[source])

    def tab_to(self, name, text=""):
        """Press Tab until the name of the focused control starts with `name`, and type `text`."""
        for _ in range(_MAX_TAB_STOPS):
            self.type_text("\t")
            if self.evaluate(_FOCUSED_NAME).startswith(name):
                return self.type_text(text)
        raise AssertionError(f"Tab did not reach {name!r} in {_MAX_TAB_STOPS} presses")

    def choose_file(self, path):
        """Answer the file dialog of the focused input."""
        element = {"sharedId": self._evaluate_remote("document.activeElement")["sharedId"]}
        self.send_command("input.setFiles", context=self.context, element=element, files=[str(path)])


@contextmanager
def open_firefox(profile_directory):
    port = reserve_port()
    profile_directory.mkdir()
    # Without DNS, Firefox can reach only the test's server, and not its vendor's services.
    (profile_directory / "user.js").write_text('user_pref("network.dns.disabled", true);')
    options = ["--headless", "--no-remote", "--profile", profile_directory, f"--remote-debugging-port={port}"]
    with subprocess.Popen([require_program("firefox"), *options], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until((profile_directory / "WebDriverBiDiServer.json").exists)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as connection:
                yield FirefoxTab(connection)
        finally:
            process.terminate()
