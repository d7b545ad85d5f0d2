"""Print each complaint as it arrives: python examples/consumer.py [BROKERS [TOPIC]]"""

import asyncio
import contextlib
import json
import sys

from aiokafka import AIOKafkaConsumer


async def main(brokers: str = "127.0.0.1:9092", topic: str = "opinions.aspect-sentiment") -> None:
    async with AIOKafkaConsumer(
        topic,
        bootstrap_servers=brokers,
        group_id="complaints",
        auto_offset_reset="earliest",
        isolation_level="read_committed",  # with --exactly-once, leaves out what a crashed worker had begun
    ) as consumer:
        async for message in consumer:
            event = json.loads(message.value)
            if event["type"] != "aspect-sentiment":  # "deleted", or a type from a later release
                continue
            # An event that is delivered twice has the same event["id"]: key what you store by it.
            for aspect in event["aspects"]:
                if aspect["sentiment"] == "negative":
                    complaint = {"record": event["record_id"], "subject": event["subject"], "about": aspect["lemma"]}
                    print(json.dumps(complaint), flush=True)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(*sys.argv[1:]))
