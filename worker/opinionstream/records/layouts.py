"""Where the tables of formats and the user's options put each part of a message. Worked out once for each shape."""

from typing import Any

from opinionstream.records.formats import ENVELOPES, FORMATS, NOTICES, PAGES, PLAIN, Format
from opinionstream.records.paths import MISSING, Fields, Route, Shape, first, fold, follow
from opinionstream.records.payloads import parse
from opinionstream.records.settings import ReadSettings

ROLES = ("text", "title", "id", "time", "subject", "rating")  # each has an option, `--ROLE-field`

_MOST_SHAPES = 1000
_MOST_CHARACTERS = 1_000_000  # of the names in all cached shapes


class _Marks:
    """The alternatives of a `marks` entry that messages of one shape could meet."""

    def __init__(self, marks: str, shape: Shape) -> None:
        alternatives = (
            [
                (shape.routes([path]), wanted.lower())
                for path, _, wanted in (part.partition("==") for part in joined.split("&"))
            ]
            for joined in marks.split()
        )
        self.alternatives = [conditions for conditions in alternatives if all(routes for routes, _ in conditions)]

    def met_by(self, fields: Fields) -> bool:
        for conditions in self.alternatives:
            for routes, wanted in conditions:
                key, steps = routes[0]
                value = follow(fields[key], steps)
                if value is MISSING or (wanted and not _spells(value, wanted)):
                    break
            else:
                return True
        return False


def _spells(value: Any, wanted: str) -> bool:
    if value is None:
        return wanted == "null"
    return isinstance(value, str | int) and str(value).lower() == wanted


def _has_text(fields: Fields, routes: list[Route]) -> bool:
    return any(isinstance(follow(fields[key], steps), str | None) for key, steps in routes)


class Layout:
    """The routes to each part of a record, for one format and one shape."""

    def __init__(self, form: Format, shape: Shape, settings: ReadSettings) -> None:
        def by_name(role: str) -> list[Route]:
            return shape.routes(f"{getattr(form, role)} {getattr(PLAIN, role)}".split())

        def routes(role: str) -> list[Route]:
            path = settings.path_of(role)
            if path is None:
                return by_name(role)
            return shape.routes([f"before.{path}", path, *getattr(form, role).split()] if form.deletes else [path])

        chosen = settings.text_field is not None  # then the text is that field alone
        self.format = form
        self.text = routes("text")
        self.full_text = [] if chosen else by_name("full_text")
        self.title = routes("title") if settings.title_field or not chosen else []
        self.id = routes("id")
        self.rating = routes("rating") if form.rated or settings.rating_field else []
        self.time = shape.routes(form.time.split()) if form.deletes else routes("time")
        self.id_parts = shape.routes(form.id.split()) if form.id_prefix and not settings.id_field else []
        self.subject = routes("subject") if settings.subject_field or not settings.subject else []
        self.repost_of = by_name("repost_of")
        self.originals = [] if chosen else by_name("originals")
        self.identity = by_name("subject"), by_name("author")  # whatever the options, so that derived ids hold
        self.keep = [(path, shape.routes([path])) for path in settings.keep]


class _Plan:
    """The rows of the tables that could apply to one shape. For a plain record there are none to try."""

    def __init__(self, shape: Shape, settings: ReadSettings) -> None:
        def possible(marks: str) -> _Marks | None:
            compiled = _Marks(marks, shape)
            return compiled if compiled.alternatives else None

        self.envelopes = [
            (number, marks, shape.routes([envelope.content]))
            for number, envelope in enumerate(ENVELOPES)
            if (marks := possible(envelope.marks))
        ]
        self.layouts = [(marks, Layout(form, shape, settings)) for form in FORMATS if (marks := possible(form.marks))]
        self.plain = Layout(PLAIN, shape, settings)
        self.notices = [(marks, kind) for kind, written in NOTICES.items() if (marks := possible(written))]
        self.pages = shape.routes(PAGES.split())


class Layouts:
    def __init__(self, settings: ReadSettings) -> None:
        self._settings = settings
        self._plans: dict[tuple[str, ...], _Plan] = {}
        self._cached = 0

    def open(self, fields: Fields) -> tuple[Fields, Layout]:
        """A message's fields with those inside its envelopes added, so that a path may start at either."""
        plan = self._plan(fields)
        opened = -1
        while plan.envelopes and (found := self._next_envelope(fields, plan, opened)):
            opened, content = found
            fields = {**fields, **content}
            plan = self._plan(fields)
        for marks, layout in plan.layouts:
            if marks.met_by(fields):
                return fields, layout
        return fields, plan.plain

    def notice(self, fields: Fields) -> str | None:
        """The kind of a message without a text that is no record by design."""
        content = fields.get("payload", fields)
        if type(content) is dict and content.keys() == {"ts_ms"}:  # Debezium's heartbeat has no other mark
            return "keep-alive"
        return next((kind for marks, kind in self._plan(fields).notices if marks.met_by(fields)), None)

    def page(self, value: Any) -> list[Any] | None:
        """The records in a list, or in an API's answer that holds a list of them."""
        if type(value) is not dict:
            return value if type(value) is list and value else None
        plan = self._plan(value)
        for route in plan.pages:
            items = first(value, [route])
            if type(items) is list and items and all(type(item) is dict for item in items):
                own = plan.plain.text
                if _has_text(items[0], self._plan(items[0]).plain.text):  # beside records, a message is "OK"
                    own = [route for route in own if fold(route[0]) != "message"]
                if _has_text(value, own):
                    return None
                # What the page says of all its records: their subject, and the originals of X's reposts.
                shared = {key: value[key] for key, _ in [*plan.plain.subject, ("includes", ())] if key in value}
                return [{**shared, **item} for item in items]
        return None

    def _next_envelope(self, fields: Fields, plan: _Plan, after: int) -> tuple[int, Fields] | None:
        if _has_text(fields, [route for route in plan.plain.text if not route[1]]):
            return None
        for number, marks, routes in plan.envelopes:
            if number > after and marks.met_by(fields):
                content = first(fields, routes)
                if type(content) is str and content.startswith("{"):
                    content = parse(content)
                elif type(content) is str and ENVELOPES[number].holds_text:
                    content = {self._settings.text_field or "text": content}
                if type(content) is dict:
                    return number, content
        return None

    def _plan(self, fields: Fields) -> _Plan:
        keys = tuple(fields)
        plan = self._plans.get(keys)
        if plan is None:
            plan = _Plan(Shape(keys), self._settings)
            if len(self._plans) == _MOST_SHAPES or self._cached > _MOST_CHARACTERS:
                self._plans.clear()
                self._cached = 0
            self._plans[keys] = plan
            self._cached += sum(map(len, keys)) + len(keys)
        return plan
