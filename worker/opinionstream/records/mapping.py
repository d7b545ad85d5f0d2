"""From a decoded message or a table's row to its outcome. Every command reads through this."""

import logging
import re
from collections.abc import Callable
from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec

from opinionstream.records.date_orders import NumericDate
from opinionstream.records.formats import PLAIN
from opinionstream.records.layouts import ROLES, Layout, Layouts
from opinionstream.records.limits import MAX_ATTRIBUTE_BYTES, MAX_TEXT_CHARACTERS, Refusal, too_large
from opinionstream.records.paths import MISSING, Fields, Route, describe, first, follow
from opinionstream.records.record import Deletion, Origin, PassedOver, Record
from opinionstream.records.settings import ReadSettings
from opinionstream.records.subjects import Subjects
from opinionstream.records.texts import undo_markup, with_title
from opinionstream.records.times import as_time
from opinionstream.records.values import as_id, as_name, as_rating, is_nothing, unwrap

# Given the digest of a record without an id, tells it apart from others with the same content.
Place = Callable[[bytes, Origin], object]

_log = logging.getLogger(__name__)
_encode = msgspec.json.Encoder().encode
_RETWEET_PREFIX = re.compile(r"RT @\w+: ")
_CLOCK = re.compile(r"\d\d?:\d\d")
_KEEP_ALIVES = ("", ":thump")  # X's empty line and Mastodon's comment


class Mapper:
    def __init__(self, settings: ReadSettings, place: Place) -> None:
        self.layouts = Layouts(settings)
        self.date_order = settings.date_order
        self._settings = settings
        self._place = place
        self._subjects = Subjects.load(settings.subjects) if settings.subjects else None
        self._unseen = {role for role in ROLES[1:] if settings.path_of(role)}  # chosen fields not yet looked for
        self._warned: set[str] = set()

    def read(self, value: Any, source: str, origin: Origin) -> Record | Deletion | PassedOver:
        """Raises Refusal. A deletion's id is empty if the message has none."""
        if type(value) is not dict:
            if value == []:
                return PassedOver("keep-alive")
            if type(value) is not str:
                raise Refusal("not-a-record", f"the message is {_kind(value)}, not an object or a text")
            if value.strip() in _KEEP_ALIVES:
                return PassedOver("keep-alive")
            fields, layout = self.layouts.open({self._settings.text_field or "text": value})
            return self._record(fields, layout, value, source, origin)
        fields, layout = self.layouts.open(value)
        if layout.format.deletes:
            record_id = self._id(fields, layout) or ""
            return Deletion(record_id=record_id, source=source, origin=origin, time=self._time(fields, layout))
        body = self._body(fields, layout)
        if type(body) is str:
            if self._unseen:
                self._warn_of_absent_fields(fields, layout)
            return self._record(fields, layout, body, source, origin)
        if layout.format is PLAIN and (kind := self.layouts.notice(fields)):
            return PassedOver(kind)
        if body is not MISSING:
            reason = f"the text is {_kind(body)}, not a string. Choose --text-field from: {describe(fields)}"
            raise Refusal("bad-text", reason, "--text-field")
        wanted = f"no field {self._settings.text_field!r}" if self._settings.text_field else "no text field"
        raise Refusal("no-text", f"there is {wanted}. Choose --text-field from: {describe(fields)}", "--text-field")

    def numeric_date(self, value: Any) -> NumericDate | None:
        """A message's date, if its spelling leaves an order to choose."""
        if type(value) is not dict:
            return None
        try:
            fields, layout = self.layouts.open(value)
        except Refusal:
            return None
        for route in [] if layout.format.deletes else layout.time:
            written = unwrap(first(fields, [route]))
            if type(written) is str and (date := NumericDate.find(written.strip())):
                return date if date.depends_on_order else None
            if as_time(written, None):
                break
        return None

    def name_subjects(self, record: Record) -> None:
        record.subject = record.subject or self._settings.subject
        if self._subjects:
            subject, named = self._subjects.find(record.text)
            record.subject = record.subject or subject
            record.mentioned = list(dict.fromkeys([*record.mentioned, *named]))

    def _record(self, fields: Fields, layout: Layout, text: str, source: str, origin: Origin) -> Record:
        repost_of = as_id(first(fields, layout.repost_of)) if layout.repost_of else None
        if repost_of and layout.format.originals:
            text = self._original(fields, layout, repost_of, text)
        title = unwrap(first(fields, layout.title)) if layout.title else None
        if markup := layout.format.markup:
            text = undo_markup(text, markup)
        if type(title) is str:
            text = with_title(undo_markup(title, markup) if markup else title, text)
        if len(text) > MAX_TEXT_CHARACTERS:
            raise too_large("text", MAX_TEXT_CHARACTERS, "characters")
        time = self._time(fields, layout)
        record = Record(
            record_id=self._id(fields, layout) or "",
            source=source,
            text=text,
            origin=origin,
            subject=_subject(fields, layout.subject),
            time=time,
            time_source="record" if time else None,
            rating=self._rating(fields, layout) if layout.rating else None,
            repost_of=repost_of,
        )
        if layout.keep:
            record.attributes = _attributes(fields, layout.keep)
        if not record.record_id:
            record.record_id = self._derived_id(record, fields, layout)
        self.name_subjects(record)
        return record

    def _body(self, fields: Fields, layout: Layout) -> Any:
        """The text, else the first value of another type in its place, else MISSING."""
        if layout.full_text and type(text := unwrap(first(fields, layout.full_text))) is str:
            return text
        other = MISSING
        for key, steps in layout.text:
            text = follow(fields[key], steps) if steps else fields[key]
            if type(text) is str or type(text := unwrap(text)) is str:
                return text
            if text is None or text != text:  # NaN is a data frame's null
                return ""
            other = text if other is MISSING else other
        is_empty = any(not steps for _, steps in layout.full_text) or layout.format.text_optional
        if other is MISSING and is_empty and not self._settings.text_field:
            return ""
        return other

    def _original(self, fields: Fields, layout: Layout, original_id: str, text: str) -> str:
        """The whole text of a reposted post. The repost's own copy is cut short, and starts with a handle."""
        original = follow(first(fields, layout.originals), (f"id={original_id}",))
        if type(original) is dict and type(whole := self._body(*self.layouts.open(original))) is str:
            return whole
        return text[prefix.end() :] if (prefix := _RETWEET_PREFIX.match(text)) else text

    @staticmethod
    def _id(fields: Fields, layout: Layout) -> str | None:
        if layout.id_parts:
            parts = (as_id(first(fields, [route])) or "" for route in layout.id_parts)
            return layout.format.id_prefix + "/".join(parts)
        # A later name may be another thing's id, so a blank `review_id` does not give way to `id`.
        for key, steps in layout.id:
            if (value := follow(fields[key], steps) if steps else fields[key]) is not MISSING:
                return as_id(value)
        return None

    def _derived_id(self, record: Record, fields: Fields, layout: Layout) -> str:
        """From what the writer gave, not from columns that change between exports, such as votes and row numbers."""
        names = [first(fields, routes) for routes in layout.identity]
        about = [as_id(name) if type(name) is not str else name.strip() for name in names]
        content = blake2b(_encode((record.text, record.time, record.rating, about)), digest_size=16)
        content.update(_encode(self._place(content.digest(), record.origin)))
        return content.hexdigest()

    def _time(self, fields: Fields, layout: Layout) -> datetime | None:
        clock = None  # a table may have a column for the time of day and another for the date
        for key, steps in layout.time:
            written = follow(fields[key], steps) if steps else fields[key]
            if time := as_time(written, self.date_order):
                if clock and time.time() == datetime.min.time():
                    return as_time(f"{time:%Y-%m-%d} {clock}", None) or time
                return time
            if type(written) is str and _CLOCK.match(written):
                clock = written
        if layout.time and not layout.format.deletes:
            self._check_blank("time", fields, layout.time, "a whole date from 1980 to 2099")
        return None

    def _rating(self, fields: Fields, layout: Layout) -> int | float | None:
        rating = as_rating(first(fields, layout.rating))
        if rating is None:
            self._check_blank("rating", fields, layout.rating, "a number")
        return rating

    def _check_blank(self, role: str, fields: Fields, routes: list[Route], expected: str) -> None:
        """A field that was only found by its name may mean something else, so its record is kept."""
        if is_nothing(first(fields, routes)):
            return
        option = f"--{role}-field"
        if path := self._settings.path_of(role):
            raise Refusal(f"bad-{role}", f"{path!r} is not {expected}: correct it, or change {option}", option)
        if role not in self._warned:
            self._warned.add(role)
            name = next(route[0] for route in routes if first(fields, [route]) is not None)
            _log.warning("Where %r is not %s, the record gets no %s of its own. See %s.", name, expected, role, option)

    def _warn_of_absent_fields(self, fields: Fields, layout: Layout) -> None:
        """Any message may lack an optional field, so a misspelt path can only be pointed out."""
        for role in sorted(self._unseen):
            if all(follow(fields[key], steps) is MISSING for key, steps in getattr(layout, role)):
                path = self._settings.path_of(role)
                _log.warning("The first record has no --%s-field %r. Its fields: %s", role, path, describe(fields))
        self._unseen.clear()


def _subject(fields: Fields, routes: list[Route]) -> str | None:
    for route in routes:
        if not is_nothing(name := as_name(first(fields, [route]), "subject")):
            return name
    return None


def _attributes(fields: Fields, keep: list[tuple[str, list[Route]]]) -> dict[str, Any]:
    attributes = {}
    for path, routes in keep:
        for key, steps in routes:
            if (value := follow(fields[key], steps)) is not MISSING:
                attributes[path] = value
                break
    encoded = _encode(attributes)
    if len(encoded) > MAX_ATTRIBUTE_BYTES:
        reason = f"the kept fields are over the limit of {MAX_ATTRIBUTE_BYTES:,} bytes: --keep fewer"
        raise Refusal("too-large", reason, "--keep")
    return msgspec.json.decode(encoded, type=dict)  # as a consumer will see them: no NaN, and no bytes


def _kind(value: Any) -> str:
    kinds = {dict: "an object", list: "a list", bool: "true or false", type(None): "null", bytes: "binary"}
    return kinds.get(type(value), "a number")
