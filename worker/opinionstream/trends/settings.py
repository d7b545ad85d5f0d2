"""Where the dashboard listens and keeps its data, and where its alerts go."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from opinionstream.errors import SettingsError
from opinionstream.secret_files import read_secret

DAY = 86_400
_SHORTEST_TOKEN = 12


@dataclass(frozen=True)
class DashboardSettings:
    host: str = "127.0.0.1"
    port: int = 8050
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    allow_host: tuple[str, ...] = ()
    store: Path | None = None  # None: in memory
    themes: Path | None = None  # None: the shipped themes alone
    store_days: int | None = None  # None: keep everything
    window_minutes: int = 60
    webhook: str | None = field(default=None, repr=False)  # Slack's address is itself the secret
    webhook_file: Path | None = None
    public_url: str | None = None

    def __post_init__(self) -> None:
        for name in ("token", "webhook"):
            path = getattr(self, f"{name}_file")
            if (secret := read_secret(path, f"--{name}-file") if path else getattr(self, name)) is not None:
                object.__setattr__(self, name, secret.strip())  # a variable made from a file ends in a line break too
        if self.token is not None and len(self.token) < _SHORTEST_TOKEN:
            raise SettingsError(f"The dashboard's token must have at least {_SHORTEST_TOKEN} characters.")
        if self.token is None and not is_loopback(self.host):
            raise SettingsError(
                f"--host {self.host} can be reached from other machines, so it needs a token: "
                "give --token-file or set OPINIONSTREAM_TOKEN."
            )
        if DAY % self.window:
            raise SettingsError("--window-minutes must divide a day, as 5, 15, 60 and 1440 do.")
        for flag, url in (("--webhook", self.webhook), ("--public-url", self.public_url)):
            if url is not None and not _is_web_address(url):
                raise SettingsError(f"{flag} must be an address that starts with https:// or http://.")

    @property
    def window(self) -> int:
        """The length of a trend and alert window, in seconds."""
        return self.window_minutes * 60


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
