"""Drives headless Chromium as a user would, through the DevTools protocol on a pipe."""

import base64
import contextlib
import json
import os
import select
import subprocess
import time
from pathlib import Path

from harness import PATIENCE

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-startup-window",
    # Parts of Chromium's own window are web pages, which take CPU even when there is no screen.
    "--disable-features=InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "--disable-back-forward-cache",
    "--process-per-site",
    "--no-proxy-server",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAGE_PATIENCE = float(os.environ.get("PAGE_PATIENCE", PATIENCE))
WIDE, NARROW = 1280, 390
HEIGHT = 800
KEY_CODES = {"Tab": 9, "Enter": 13}
# The functions with which a test looks at a page.
PROBES = Path(__file__).with_name("browser_probes.js").read_text()


@contextlib.contextmanager
def live_page(cli, campaign):
    """Runs `campaign web`, and gives its URL."""
    with cli.start("web", campaign, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


class Browser:
    """One tab. `problems` collects uncaught errors, dialogs and what the content policy refused."""

    def __init__(self, folder):
        # Chromium reads commands from descriptor 3, and writes replies to descriptor 4.
        start = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>"$HOME/chromium.log"'
        flags = [*FLAGS, f"--user-data-dir={folder}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(
            ["sh", "-c", start, "sh", *flags],
            env={"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), "TZ": "UTC"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.log = folder / "chromium.log"
        self.unread, self.last_id, self.session = b"", 0, None
        self.problems, self.requests = [], []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.send("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        """Chromium ends when its pipe is closed."""
        self.process.stdin.close()
        try:
            self.process.wait(15)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, f"Chromium has ended: {self.log.read_text()[-2000:]}"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def post(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        return self.last_id

    def send(self, method, **params):
        awaited = self.post(method, **params)
        while (message := self.receive()).get("id") != awaited:
            self.note_event(message.get("method"), message.get("params"))
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def note_event(self, name, event):
        if name == "Runtime.exceptionThrown":
            details = event["exceptionDetails"]
            self.problems.append(details.get("exception", {}).get("description", details["text"]))
        elif name == "Log.entryAdded" and event["entry"]["level"] == "error" and event["entry"]["source"] != "network":
            self.problems.append(event["entry"]["text"])
        elif name == "Page.javascriptDialogOpening":
            self.problems.append(f"a dialog: {event['message']}")
            self.post("Page.handleJavaScriptDialog", accept=False)
        elif name == "Network.requestWillBeSent":
            self.requests.append(event["request"]["url"])

    def evaluate(self, expression):
        source = f"(() => {{ {PROBES}\nreturn {expression}; }})()"
        reply = self.send("Runtime.evaluate", expression=source, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply["result"].get("description")
        return reply["result"].get("value")

    def probe(self, name, *args):
        return self.evaluate(f"{name}(...{json.dumps(args)})")

    def until(self, condition, what):
        deadline = time.monotonic() + PAGE_PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"awaited {what} at {self.url}: {self.problems}\n{self.text[:4000]}"
            time.sleep(0.02)
        return value

    def emulate(self, width=WIDE, scheme="light"):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=HEIGHT, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, url):
        """Loads the page anew, as somebody who is sent the URL would."""
        self.send("Page.navigate", url="about:blank")
        self.send("Page.navigate", url=url)
        self.until(lambda: self.evaluate("shown('h1').length"), "a heading")

    @property
    def url(self):
        return self.evaluate("location.href")

    @property
    def text(self):
        return self.evaluate("document.body?.innerText ?? ''")

    def see(self, *wanted, without=()):
        """Waits until the page shows all of `wanted` and none of `without`, and returns its text."""

        def text_if_right():
            text = self.text
            return all(one in text for one in wanted) and not any(one in text for one in without) and text

        return self.until(text_if_right, f"{wanted} without {without}")

    def row(self, text):
        """The text of the first row or list item that has this text."""
        return self.until(lambda: self.probe("rowWith", text), f"a row with {text!r}")

    def heading_over(self, text):
        return self.until(lambda: self.probe("headingOver", text), f"a heading over {text!r}")

    def settle(self):
        """Waits until the view of the present URL has been drawn."""
        self.probe("nextFrame")
        self.until(lambda: not self.probe("isLoading"), "the view")

    def click(self, text):
        """Clicks with the mouse on the first link or button that has this text. Nothing may cover it."""
        point = self.until(lambda: self.probe("pointAt", text), f"something to click that says {text!r}")
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.settle()

    def press(self, key):
        text = {"Enter": "\r"}.get(key, "" if key in KEY_CODES else key)
        for kind in ("keyDown", "keyUp"):
            self.send(
                "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES.get(key, 0)
            )

    def fill(self, label, text):
        """Replaces what is in the field with this label."""
        self.until(lambda: self.probe("focusField", label), f"a field named {label!r}")
        self.send("Input.insertText", text=text)

    def choose(self, label, text):
        self.probe("choose", label, text)
        self.settle()

    def back(self):
        left = self.url
        self.evaluate("history.back()")
        self.until(lambda: self.url != left, "another URL")
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
