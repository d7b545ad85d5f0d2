"""The store's recurring work, the same for files and topics: retention, an edited themes file, and surges."""

import logging
import time
from pathlib import Path

from opinionstream.errors import SettingsError
from opinionstream.trends.scan import scan
from opinionstream.trends.store import Store
from opinionstream.trends.themes import Themes

INTERVAL = 2.0  # seconds

_log = logging.getLogger(__name__)
_EXPIRY_SECONDS = 600
_SCAN_SHARE = 0.05  # of the time


class Upkeep:
    def __init__(self, store: Store, themes: Path | None) -> None:
        self._store, self._themes = store, themes
        self._themes_stamp: tuple[int, int] | None = None
        self._expiry_due = self._scan_due = 0.0

    async def run(self, *, settled: bool) -> None:
        """`settled`: no backlog is loading. Half-loaded days would make false baselines."""
        await self._follow_themes()
        if time.monotonic() >= self._expiry_due and not await self._store.writing(self._store.expire):
            self._expiry_due = time.monotonic() + _EXPIRY_SECONDS
        if settled and (started := time.monotonic()) >= self._scan_due and await scan(self._store, INTERVAL):
            self._scan_due = started + min(30, (time.monotonic() - started) / _SCAN_SHARE)

    async def _follow_themes(self) -> None:
        if self._themes is None:
            return
        try:
            status = self._themes.stat()
        except OSError:
            return  # an editor is replacing it
        if (stamp := (status.st_mtime_ns, status.st_size)) != self._themes_stamp:
            self._themes_stamp = stamp
            try:
                await self._store.writing(self._store.regroup, Themes(self._themes))
            except SettingsError as error:
                _log.error("%s The earlier themes stay in use.", error)
