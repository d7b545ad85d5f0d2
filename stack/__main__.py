"""`python -m stack`: Kafka, Redis and Triton on their usual ports, in the foreground."""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path

import click

from stack import triton
from stack.errors import StackError
from stack.kafka import Kafka
from stack.redis import Redis
from stack.server import Server


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(["kafka", "redis", "triton"]))
@click.option("--kafka-port", default=9092)
@click.option("--redis-port", default=6379)
@click.option("--triton-port", default=8001, help="For gRPC.")
@click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=triton.SHIPPED_MODELS,
    envvar="OPINIONSTREAM_MODELS",
    help="The repository that Triton serves.",
)
def main(names: tuple[str, ...], kafka_port: int, redis_port: int, triton_port: int, models: Path) -> None:
    """Run the named servers, or all three, on loopback until stopped. Their data is deleted at the end."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    makers: dict[str, Callable[[], Server]] = {
        "triton": lambda: triton.Triton(triton_port, models=models),  # first: it is the likeliest to be impossible
        "kafka": lambda: Kafka(kafka_port),
        "redis": lambda: Redis(redis_port),
    }
    try:
        with contextlib.ExitStack() as cleanup, contextlib.suppress(KeyboardInterrupt):
            chosen = (make() for name, make in makers.items() if name in names or not names)
            _serve([cleanup.enter_context(contextlib.closing(server)) for server in chosen])
    except StackError as error:
        raise click.ClickException(str(error)) from error


def _serve(servers: list[Server]) -> None:
    for server in servers:
        server.start(wait=False)
    for server in servers:
        server.wait()
    for server in servers:
        click.echo(f"{server.name:6} {server.address:16} log: {server.log}")
    click.echo("The stack is ready. Ctrl-C stops it.")
    # The others stay up when one dies, so that you can watch a worker ride out the outage.
    while servers:
        time.sleep(0.5)
        for server in [server for server in servers if not server.running]:
            click.echo(f"{server.name} stopped. See {server.log}", err=True)
            servers.remove(server)
    raise StackError("Every server has stopped.")


if __name__ == "__main__":
    main(prog_name="python -m stack")
