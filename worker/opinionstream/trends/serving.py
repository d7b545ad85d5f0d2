"""One process: the store, the web server, and whatever fills the store."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import web

from opinionstream.errors import SettingsError
from opinionstream.trends.activity import Activity
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Store
from opinionstream.trends.themes import Themes
from opinionstream.trends.web import create_app

Job = Callable[[Store, Activity], Coroutine[Any, Any, None]]


async def serve(
    settings: DashboardSettings, activity: Activity, jobs: Sequence[Job], announce: Callable[[str], None]
) -> None:
    """Until SIGINT or SIGTERM, or until a job fails."""
    with Store(settings.store, Themes(settings.themes), settings.window, settings.store_days) as store:
        async with listening(store, settings, activity) as address:
            stop = asyncio.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                with suppress(NotImplementedError):  # Windows
                    asyncio.get_running_loop().add_signal_handler(number, stop.set)
            announce(address)
            tasks = {asyncio.create_task(job(store, activity)) for job in jobs} | {asyncio.create_task(stop.wait())}
            try:
                while not stop.is_set():
                    done, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def listening(store: Store, settings: DashboardSettings, activity: Activity) -> AsyncIterator[str]:
    """Serve the pages, and give their address. There is no access log, as an address holds what users search for."""
    runner = web.AppRunner(create_app(store, settings, activity), access_log=None, shutdown_timeout=0.3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            place = f"{settings.host} port {settings.port}"
            raise SettingsError(f"Cannot listen on {place}: {cause}. Change --port or --host.") from error
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        yield f"http://{host}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()
