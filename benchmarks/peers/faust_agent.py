"""A Faust agent that only passes records on, as bytes. Its other settings are the defaults.

faust_agent.py BROKERS FROM TO
"""

import asyncio
import sys
import tempfile
from typing import Any

import faust


async def main(brokers: str, source: str, target: str, folder: str) -> None:
    app: Any = faust.App(
        "passing", broker=f"kafka://{brokers}", web_enabled=False, datadir=folder, value_serializer="raw"
    )
    output = app.topic(target)

    async def pass_on(stream: Any) -> None:
        async for key, value in stream.items():
            await output.send(key=key, value=value)

    app.agent(app.topic(source, key_type=bytes))(pass_on)
    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1], sys.argv[2], sys.argv[3], scratch))
