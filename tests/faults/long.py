"""The long form of the fault suite: `python -m tests.faults.long [NAME...]`. docs/guarantees.md has its figures."""

import sys
import time

import stack
from tests.faults import scenarios
from tests.faults.rig import Rig, new_reviews, wait_until

SOAK_SECONDS = 30 * 60
RATE_SECONDS, RATE_RECORDS = 20, 150_000  # long enough that a worker tries a failed Redis again
GROWTH = 1.1  # memory is flat if the last third of a run peaks at most this much above the first


def kills(rig, _redis, *options):
    account = scenarios.kill_repeatedly(rig, 100_000, 50, *options)
    return account.inputs == 100_000 and not (options and account.repeats), f"50 kills, {_told(account)}"


def kills_exactly_once(rig, redis):
    return kills(rig, redis, "--exactly-once")


def sigterm(rig, _redis):
    seconds = scenarios.terminate_under_load(rig, new_reviews(range(20_000)))
    return seconds < 10, f"exit 0 after {seconds:.1f} s, with no repeats"


def triton_down(rig, _redis):
    worker = rig.create().start_worker().wait_ready()
    with scenarios.down(rig.triton):
        rig.feed([*new_reviews(range(100)), *rig.mixed(50_000)])
        worker.wait_for_outage("inference")
        megabytes = [time.sleep(2) or worker.megabytes() for _ in range(60)]
    account = rig.finish(600)
    flat, memory = _flat(megabytes)
    stayed = worker.metric("opinionstream_assignments_total") == 1
    return flat and stayed and not account.repeats, f"2 minutes, {_told(account)}, {memory}"


def redis_faults(rig, redis):
    """The rate with each fault, against that of a worker with no Redis, on sentences that all need the models."""
    rig.create().feed(new_reviews(range(RATE_RECORDS)))

    def rate(*options):
        with Rig(rig.kafka, rig.triton) as run:
            run.topic = rig.topic
            worker = run.start_worker(*options)
            before = wait_until(lambda: worker.metric("opinionstream_records_total"))
            started = time.monotonic()
            time.sleep(RATE_SECONDS)
            done, seconds = worker.metric("opinionstream_records_total"), time.monotonic() - started
            assert done < RATE_RECORDS, "the backlog ran out: raise RATE_RECORDS"
            assert worker.metric("opinionstream_cache_hits_total") == 0
            worker.stop()
        return (done - before) / seconds

    ratios, uncached = {}, rate()
    for fault in scenarios.REDIS_FAULTS:
        redis.client().flushall()
        if fault is scenarios.rubbish:
            rate("--redis", redis.url)  # fills the cache
        with fault(redis):
            faulty = rate("--redis", redis.url)
        earlier, uncached = uncached, rate()  # before and after, as the machine's load may drift
        ratios[fault.__name__] = 2 * faulty / (earlier + uncached)
    return min(ratios.values()) >= 0.8, ", ".join(f"{name} {ratio:.2f}×" for name, ratio in ratios.items())


def backlog(rig, _redis):
    account, megabytes = scenarios.work_off_backlog(rig, 1_000_000)
    flat, memory = _flat(megabytes)
    return flat and not account.repeats, f"{_told(account)}, {memory}"


def soak(rig, redis):
    """A hundred messages every two seconds. One of them has a new sentence, so that Triton and Redis both work."""
    worker = rig.create().start_worker("--redis", redis.url).wait_ready()
    started, megabytes = time.monotonic(), []
    for number in range(SOAK_SECONDS // 2):
        rig.feed([*rig.mixed(99), *new_reviews([number])])
        megabytes.append(worker.megabytes())
        time.sleep(max(0, started + 2 * (number + 1) - time.monotonic()))
    account = rig.finish()
    flat, memory = _flat(megabytes)
    return flat and not account.repeats, f"30 minutes, {_told(account)}, {memory}"


def _told(account):
    return f"{account.inputs:,} messages, none lost, {account.repeats:,} repeats"  # the verifier raises at a loss


def _flat(megabytes):
    third = len(megabytes) // 3
    first, last = max(megabytes[:third]), max(megabytes[-third:])
    return last <= GROWTH * first, f"peak {first:.0f} MB in the first third and {last:.0f} MB in the last"


SCENARIOS = {
    each.__name__: each for each in (kills, kills_exactly_once, sigterm, triton_down, redis_faults, backlog, soak)
}


def main(names):
    if unknown := set(names) - SCENARIOS.keys():
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(SCENARIOS)}.")
    all_held = True
    with stack.Kafka() as kafka, stack.Redis() as redis, stack.Triton(threads=1) as triton:
        for name in names or SCENARIOS:
            with Rig(kafka, triton) as rig:
                held, figures = SCENARIOS[name](rig, redis)
            print(f"{'ok' if held else 'FAIL':<4}  {name}: {figures}", flush=True)
            all_held &= held
    sys.exit(not all_held)


if __name__ == "__main__":
    main(sys.argv[1:])
