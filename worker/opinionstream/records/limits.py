"""The limits on one message, and the refusal that any step of reading may raise."""

from opinionstream.records.record import Origin, Unreadable

MAX_MESSAGE_BYTES = 8 * 1024 * 1024  # also a line or a row of a file
MAX_TEXT_CHARACTERS = 200_000  # both events of ordinary prose of this length fit a broker's default limit of 1 MB
MAX_NESTING = 100
MAX_NAME_CHARACTERS = 1000  # an id or a subject
MAX_ATTRIBUTE_BYTES = 64 * 1024
MAX_WORKBOOK_BYTES = 1024**3  # unpacked


class Refusal(Exception):
    """Why one message cannot be read. The reason never quotes the user's text."""

    def __init__(self, code: str, reason: str, option: str | None = None) -> None:
        super().__init__(code, reason, option)
        self.code, self.reason, self.option = code, reason, option

    def at(self, source: str, origin: Origin) -> Unreadable:
        return Unreadable(code=self.code, reason=self.reason, source=source, origin=origin, option=self.option)


def too_large(what: str = "message", limit: int = MAX_MESSAGE_BYTES, unit: str = "bytes") -> Refusal:
    return Refusal("too-large", f"the {what} is over the limit of {limit:,} {unit}")


def too_deep() -> Refusal:
    return Refusal("too-deep", f"the message is nested deeper than the limit of {MAX_NESTING} levels")


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [item for holder in containers for item in (holder.values() if isinstance(holder, dict) else holder)]
    raise too_deep()
