"""Dashboards for tests to talk to: one in a thread of this process, or the real command."""

import asyncio
import json
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from opinionstream.trends.activity import Activity
from opinionstream.trends.scan import scan
from opinionstream.trends.serving import listening
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Batch, Store
from opinionstream.trends.themes import Themes

COMMAND = [str(Path(sys.executable).with_name("opinionstream")), "dashboard"]

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class _Client:
    address: str

    def fetch(self, path, headers=None, **query):
        request = urllib.request.Request(f"{self.address}{path}?{urlencode(query, True)}", headers=headers or {})
        try:
            return _opener.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            return error

    def get(self, view, **query):
        with self.fetch(f"api/{view}", **query) as response:
            assert response.status == 200, response.read()
            return json.load(response)

    def themes(self, **query):
        return {row["theme"]: row for row in self.get("themes", **query)["themes"]}

    def texts(self, **query):
        return [row["text"] for row in self.get("texts", **query)["texts"]]


class Site(_Client):
    def __init__(self, events=(), **settings):
        self.store, self.activity = Store(None, Themes()), Activity("files", "done")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._server = listening(self.store, DashboardSettings(port=0, **settings), self.activity)
        self.address = self._run(self._server.__aenter__())
        self.add(events)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run(self._server.__aexit__(None, None, None))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.store.close()

    def add(self, events):
        self.store.add(Batch(events))
        self._run(scan(self.store, 60))

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


class Process(_Client):
    def __init__(self, folder, *arguments):
        self._log = folder / "dashboard.log"
        with self._log.open("w") as log:
            command = [*COMMAND, "--port", "0", *map(str, arguments)]
            self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True)
        line = self.process.stdout.readline()
        assert line, self.log
        self.address = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    @property
    def log(self):
        return self._log.read_text()

    def summary(self):
        assert self.process.poll() is None, self.log
        return self.get("summary")
