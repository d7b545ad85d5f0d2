"""The faults that both the short form and the long form run, at different sizes."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.faults.rig import wait_until


def kill_repeatedly(rig, records, kills, *options):
    """Three workers. Each kill falls just after the output of a burst has begun, so that work is in flight."""
    options = ("--session-seconds", 2, *options)
    rig.create(partitions=6)
    workers = [rig.start_worker(*options) for _ in range(3)]
    with ThreadPoolExecutor(1) as feeder:
        for _ in range(kills):
            wait_until(lambda: [worker.metric("opinionstream_assigned_partitions") for worker in workers] == [2, 2, 2])
            before = rig.ends(rig.aspects)
            feeding = feeder.submit(rig.feed, list(rig.mixed(records // kills)))
            wait_until(lambda before=before: rig.ends(rig.aspects) != before, pause=0)
            time.sleep(rig.random.uniform(0, 0.05))
            workers.pop(rig.random.randrange(3)).kill()
            workers.append(rig.start_worker(*options))
            feeding.result()
    return rig.finish(600)


def work_off_backlog(rig, records):
    """Gives the account, and the worker's megabytes as it went."""
    rig.create(partitions=6).feed(rig.mixed(records), compression_type="zstd")
    worker = rig.start_worker().wait_ready()
    memory = []

    def sample():
        done = worker.metric("opinionstream_records_total")
        if done >= records / 4:  # past the warm-up
            memory.append(worker.megabytes())
        return done >= records

    wait_until(sample, 3600, pause=0.2)
    return rig.finish(), memory
