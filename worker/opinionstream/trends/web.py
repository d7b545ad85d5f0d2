"""The HTTP side: pages, the JSON API, CSV, the backup and the probes."""

import asyncio
import dataclasses
import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from opinionstream.trends import access, incidents, views
from opinionstream.trends.activity import Activity
from opinionstream.trends.counting import moment
from opinionstream.trends.export import to_csv
from opinionstream.trends.figures import Figures
from opinionstream.trends.scope import Scope
from opinionstream.trends.selection import ParameterError, Parameters, Selection
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Store
from opinionstream.trends.texts import TextQuery, texts

PAGES = ("/", "/themes", "/theme", "/comparison", "/texts", "/alerts", "/feed")
# The tables that each view offers as CSV. The first is the default.
TABLES = {
    "overview": ("timeline", "rolling", "praised", "criticised", "movers", "costliest"),
    "themes": ("themes",),
    "theme": ("timeline", "rolling", "subjects", "complaints", "terms"),
    "comparison": ("cells", "subjects"),
    "alerts": ("alerts",),
}

_STATIC = Path(__file__).with_name("static")
_MOST_ROWS = 10_000
_EXPORT_PAGE = 2000
_LIVE_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 15

View = Callable[[Scope], Figures]


def create_app(store: Store, settings: DashboardSettings, activity: Activity) -> web.Application:
    site = _Site(store, activity)
    app = web.Application(middlewares=[access.guard(settings), _explain_errors])
    app.on_response_prepare.append(access.add_headers)
    names = "|".join(TABLES)
    app.add_routes(
        [
            *(web.get(path, site.page) for path in PAGES),
            web.static("/static", _STATIC),
            web.get("/healthz", site.health),
            web.get("/readyz", site.readiness),
            web.get("/api/summary", site.summary),
            web.get("/api/live", site.live, allow_head=False),
            web.get("/api/backup", site.backup, allow_head=False),
            web.get("/api/texts.csv", site.export_texts, allow_head=False),
            web.get(f"/api/{{view:{names}}}.csv", site.export),
            web.get(f"/api/{{view:{names}|texts|filters}}", site.view),
        ]
    )
    return app


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ParameterError as error:
        return access.refusal(400, str(error), parameter=error.parameter)


class _Site:
    def __init__(self, store: Store, activity: Activity) -> None:
        self._store, self._activity = store, activity
        self._backing_up = asyncio.Lock()

    async def page(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def health(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(self, _: web.Request) -> web.Response:
        away = self._activity.state == "waiting"
        return web.Response(text="waiting for Kafka\n" if away else "ok\n", status=503 if away else 200)

    async def summary(self, request: web.Request) -> web.Response:
        Parameters(request.query.items()).refuse_others()
        return web.Response(body=self._summary(), content_type="application/json")

    async def live(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events: the summary, whenever it changes."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        await response.prepare(request)
        sent, due = b"", 0.0
        while request.transport is not None and not request.transport.is_closing():
            if (summary := self._summary()) != sent or time.monotonic() > due:
                await response.write(b"data: " + summary + b"\n\n")
                sent, due = summary, time.monotonic() + _KEEP_ALIVE_SECONDS
            await asyncio.sleep(_LIVE_SECONDS)
        return response

    async def view(self, request: web.Request) -> web.Response:
        parameters = Parameters(request.query.items())
        selection, view = Selection.parse(parameters), self._view(request.match_info["view"], parameters, None)
        parameters.refuse_others()
        body = msgspec.json.encode(await self._answer(selection, view))
        return web.Response(body=body, content_type="application/json")

    async def export(self, request: web.Request) -> web.Response:
        name, parameters = request.match_info["view"], Parameters(request.query.items())
        selection, view = Selection.parse(parameters), self._view(name, parameters, _MOST_ROWS)
        table = parameters.choice("table", TABLES[name]) or TABLES[name][0]
        parameters.refuse_others()
        rows = (await self._answer(selection, view))[table]
        return web.Response(body=to_csv(rows, first=True), headers=_download(f"{table}.csv", "text/csv; charset=utf-8"))

    async def export_texts(self, request: web.Request) -> web.StreamResponse:
        """Every matching text, however many."""
        parameters = Parameters(request.query.items())
        selection, query = Selection.parse(parameters), TextQuery.parse(parameters)
        parameters.refuse_others()
        response = web.StreamResponse(headers=_download("texts.csv", "text/csv; charset=utf-8"))
        await response.prepare(request)
        first, query = True, dataclasses.replace(query, limit=_EXPORT_PAGE)
        while True:
            page = await self._answer(selection, functools.partial(texts, query=query))
            if page["texts"]:
                await response.write(to_csv(page["texts"], first=first))
                first = False
            if page["next"] is None:
                return response
            query = dataclasses.replace(query, cursor=page["next"])

    async def backup(self, request: web.Request) -> web.StreamResponse:
        async with self._backing_up:
            with self._store.scratch() as folder:
                file = await self._store.reading(lambda _: self._copy(Path(folder, "backup.duckdb")))
                response = web.StreamResponse(headers=_download("opinionstream.duckdb", "application/octet-stream"))
                with file:
                    response.content_length = os.fstat(file.fileno()).st_size  # so that a cut download shows
                    await response.prepare(request)
                    while chunk := await asyncio.to_thread(file.read, 2**20):
                        await response.write(chunk)
        return response

    def _copy(self, target: Path) -> BinaryIO:
        self._store.backup(target)
        return target.open("rb")

    def _summary(self) -> bytes:
        store, activity = self._store, self._activity
        summary = {**msgspec.structs.asdict(activity), **msgspec.structs.asdict(store.summary)}
        summary["unreadable"] += activity.unreadable
        if summary["history_starts"] is not None:
            summary["history_starts"] = moment(summary["history_starts"])
        return msgspec.json.encode({**summary, "store_days": store.retention_days})

    def _view(self, name: str, parameters: Parameters, rows: int | None) -> View:
        """`rows` replaces the view's usual limit."""
        window = self._store.window
        match name:
            case "overview":
                return functools.partial(views.overview, window=window)
            case "themes":
                return functools.partial(views.themes, limit=parameters.number("limit", rows or 200, _MOST_ROWS))
            case "theme":
                if (theme := parameters.text("theme")) is None:
                    raise ParameterError("theme", "is needed")
                return functools.partial(views.theme, name=theme)
            case "comparison":
                return functools.partial(views.comparison, limit=parameters.number("limit", 20, 200))
            case "alerts":
                largest = parameters.choice("order", ("newest", "largest")) == "largest"
                limit = parameters.number("limit", rows or 20, _MOST_ROWS)
                return functools.partial(incidents.view, window=window, limit=limit, largest_first=largest)
            case "texts":
                return functools.partial(texts, query=TextQuery.parse(parameters))
        return views.filters

    async def _answer(self, selection: Selection, view: View) -> Figures:
        return await self._store.reading(lambda db: view(Scope(db, selection, self._store.themes)))


def _download(name: str, content_type: str) -> dict[str, str]:
    return {"Content-Type": content_type, "Content-Disposition": f'attachment; filename="{name}"'}
