"""Passwords and tokens that are kept in files."""

from pathlib import Path

from opinionstream.errors import SettingsError


def read_secret(path: Path, option: str) -> str:
    """Without the line break, or the byte-order mark, that an editor adds."""
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):
        raise SettingsError(f"Cannot read {option} {path} as UTF-8 text.") from None
