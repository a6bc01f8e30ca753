"""Seeded simulations of loops and of honest traffic. `SEEDS=50` in the environment tries more."""

import os
from itertools import accumulate, count

import pytest

from tests.apps.runs.traffic import World

SEEDS = range(int(os.environ.get("SEEDS", "1")))

LAGS = {
    "at once": lambda random: random.uniform(0.001, 0.003),
    "50 ms": lambda random: random.gauss(0.05, 0.003),
    "200 ms": lambda random: random.gauss(0.2, 0.001),
    "uneven": lambda random: random.uniform(0.01, 0.5),
    "seconds": lambda random: random.lognormvariate(1, 0.5),
}
QUICK_LAGS = [name for name in LAGS if name != "seconds"]
WIDE_LAGS = {
    "seconds": LAGS["seconds"],
    "a long tail": lambda random: random.lognormvariate(-1, 1.3),
    "thirtyfold": lambda random: random.choice([0.1, 0.1, 1, 3]),
}
# From the count of writes and the trigger's id: the id in the reply, and the id in the next event.
IDS = {
    "counted": lambda n, record: (n, n),
    "none": lambda n, record: (None, None),
    "only in the event": lambda n, record: (None, f"uuid-{n}"),
    "unrelated": lambda n, record: (n + 500, n),
    "one record": lambda n, record: (7, 7),
}


def loop(world, lag, ids, *, zaps=1, records=1, also=()):
    numbers = count(100_000)

    def app(zap, record):
        if zap in also or (record or "").startswith("honest"):
            return None
        for _ in range(records):
            reply, event = IDS[ids](next(numbers), record)
            seconds = lag(world.random)
            for each in ((zap + 1) % zaps, *also):
                world.send(seconds, event, zap=each)
        return reply

    world.app = app
    world.send(0, IDS[ids](1, None)[1])
    return world


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("lag", LAGS)
def test_a_chain_of_hooks_is_paused_by_25(lag, ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS[lag], ids).run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("every", [1, 900])
def test_a_chain_of_polls_is_paused_by_25(every, ids):
    for seed in SEEDS:
        world = loop(World(seed, polled_every=every), LAGS["50 ms"], ids).run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


@pytest.mark.parametrize("ids", IDS)
def test_a_chain_whose_laps_take_minutes_is_paused(ids):
    for seed in SEEDS:
        world = loop(World(seed), lambda random: random.gauss(300, 2), ids).run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


def test_a_chain_of_records_whose_laps_are_long_and_uneven_is_paused():
    for seed in SEEDS:
        world = loop(World(seed), lambda random: random.uniform(200, 600), "counted").run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


SLOW_LAGS = {
    "about a minute": lambda random: random.lognormvariate(4, 0.4),
    "minutes": lambda random: random.uniform(200, 600),
    "a sweep and a wait": lambda random: 30 + random.expovariate(1 / 40),
}


@pytest.mark.parametrize("ids", ["none", "unrelated"])
@pytest.mark.parametrize("lag", SLOW_LAGS)
def test_a_chain_with_no_ids_whose_laps_are_long_and_uneven_is_paused(lag, ids):
    for seed in SEEDS:
        world = loop(World(seed), SLOW_LAGS[lag], ids).run()
        assert (world.paused, world.writes[0] <= 30) == ({0}, True), (seed, world.writes)


def test_hooks_that_overtake_their_replies_are_paused():
    for seed in SEEDS:
        world = loop(World(seed, reply_takes=0.1), LAGS["at once"], "counted").run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("zaps", [2, 3])
def test_a_ring_of_zaps_is_paused(zaps, ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS["50 ms"], ids, zaps=zaps).run()
        assert (len(world.paused), world.writes.total() <= 35) == (1, True), (seed, world.writes)


@pytest.mark.parametrize("ids", ["counted", "none"])
@pytest.mark.parametrize("lag", QUICK_LAGS)
@pytest.mark.parametrize(("records", "most"), [(2, 400), (3, 1200)])
def test_a_loop_that_multiplies_is_paused(records, most, lag, ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS[lag], ids, records=records).run()
        assert (world.paused, world.writes[0] <= most) == ({0}, True), (seed, world.writes)


def busy_world(seed, most_writes):
    return World(seed, most_writes=most_writes, runs_a_second=700)


@pytest.mark.parametrize("records", [2, 3])
@pytest.mark.parametrize("lag", WIDE_LAGS)
def test_a_loop_that_multiplies_under_very_uneven_delays_is_paused(lag, records):
    for seed in SEEDS:
        world = loop(busy_world(seed, 10_000), WIDE_LAGS[lag], "none", records=records)
        assert world.run().paused == {0}, seed


def test_a_loop_that_multiplies_faster_than_its_app_can_send_hooks_is_paused():
    for seed in SEEDS:
        world, free_at = busy_world(seed, 3000), [0]

        def lag(random, world=world, free_at=free_at):
            free_at[0] = max(free_at[0] + 0.01, world.now)
            return free_at[0] - world.now + random.lognormvariate(-0.7, 1)

        assert loop(world, lag, "none", records=3).run().paused == {0}, seed


def burst_into(world, records, lag, ids):
    for n in range(1, records):
        world.send(n / 1000, IDS[ids](n + 1, None)[1])
    return loop(world, lag, ids).run()


@pytest.mark.parametrize("ids", ["counted", "none"])
@pytest.mark.parametrize("lag", ["200 ms", "uneven", "seconds"])
def test_a_loop_that_a_burst_starts_is_paused_within_30_laps(lag, ids):
    for seed in SEEDS:
        assert burst_into(busy_world(seed, 40 * 30), 40, LAGS[lag], ids).paused == {0}, seed


def test_a_loop_that_began_just_like_a_stream_is_paused_by_a_routine_trial():
    for seed in SEEDS:
        world = busy_world(seed, 5000)
        for n in range(1, 40):
            world.send(n / 200)
        assert loop(world, lambda random: random.gauss(0.2, 0.02), "none").run().paused == {0}, seed


def amid_a_stream(world, rate):
    def send_next():
        if not world.paused:
            world.send(0)
            world.later(world.random.expovariate(rate), send_next)

    send_next()
    return world.run()


@pytest.mark.parametrize("lag", ["200 ms", "uneven", "seconds"])
def test_a_loop_that_every_event_of_a_stream_joins_is_paused(lag):
    for seed in SEEDS:
        world = loop(busy_world(seed, 3000), LAGS[lag], "none")
        assert amid_a_stream(world, rate=5).paused == {0}, seed


@pytest.mark.parametrize("lag", ["200 ms", "uneven", "seconds"])
def test_a_loop_with_no_ids_is_told_from_a_faster_stream_by_its_kind(lag):
    for seed in SEEDS:
        world, laps = busy_world(seed, 5000), count()

        def app(zap, kind, world=world, laps=laps):
            if kind:
                next(laps)
                world.send(LAGS[lag](world.random), kind=kind)

        world.app = app
        world.send(20, kind=1)
        assert (amid_a_stream(world, rate=5).paused, next(laps) <= 40) == ({0}, True), seed


@pytest.mark.parametrize("ids", ["counted", "none"])
@pytest.mark.parametrize("lag", QUICK_LAGS)
def test_chains_that_run_side_by_side_are_paused(lag, ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS[lag], ids)
        for n in range(4):
            world.send(0.0001 * n, IDS[ids](n + 2, None)[1])
        assert (world.run().paused, world.writes[0] <= 5 * 25) == ({0}, True), (seed, world.writes)


@pytest.mark.parametrize("ids", ["counted", "one record"])
def test_a_record_that_loops_amid_honest_traffic_is_paused(ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS["200 ms"], ids)
        for n in range(600):
            world.send(n / 30, f"honest {n}")
        assert (world.run().paused, world.now < 1e9 + 21) == ({0}, True), seed


def test_a_loop_that_follows_honest_traffic_is_paused():
    for seed in SEEDS:
        world = World(seed)
        for n in range(50):
            world.send(n / 5)
        world.run().now += 3
        assert (loop(world, LAGS["200 ms"], "none").run().paused, world.writes[0] <= 75) == (
            {0},
            True,
        ), seed


@pytest.mark.parametrize("later", [3, 60])
def test_ids_that_another_zap_once_made_do_not_draw_out_a_trial(later):
    world = World(1)

    def app(zap, record):
        world.send(0.05, int(record) + 1, zap=zap)
        return int(record) + 1

    world.app = app
    for zap in (0, 1, 2):
        began = world.now = world.now + later
        world.send(0, zap + 1, zap=zap)
        assert (zap in world.run().paused, world.now - began < 5) == (True, True), zap


@pytest.mark.parametrize("ids", IDS)
def test_a_zap_that_a_loop_only_sets_off_stays_on(ids):
    for seed in SEEDS:
        world = loop(World(seed), LAGS["50 ms"], ids, also=[1]).run()
        assert (world.paused, world.writes[0] <= 25) == ({0}, True), (seed, world.writes)


GAPS = {
    "5 a second": lambda random, n: random.gauss(0.2, 0.0005),
    "an import, a row at a time": lambda random, n: random.uniform(0.004, 0.012),
    "an import that stalls": lambda random, n: 0.01 if random.random() > 0.05 else 0.4,
    "a flood": lambda random, n: random.expovariate(1000),
    "at random": lambda random, n: random.expovariate(2),
    "people": lambda random, n: random.expovariate(1 / 10),
    "now and then": lambda random, n: random.expovariate(1 / 120),
    "a slow job": lambda random, n: random.uniform(100, 300),
    "a heartbeat": lambda random, n: random.gauss(60, 0.05),
    "even bursts": lambda random, n: 0.0005 if n % 20 else 1,
    "uneven bursts": lambda random, n: 0.02 if n % 21 else random.uniform(0.2, 5),
    "a burst, then a trickle": lambda random, n: 0.02 if n % 200 < 21 else 0.33,
    "ever slower": lambda random, n: 0.01 * 1.3 ** (n % 40),
}
# From the number of the event: its id, and the id in the reply.
HONEST_IDS = {
    "none": lambda n: (None, None),
    "colliding": lambda n: (n, n + 1),
    "colliding later": lambda n: (n, n + 7),
    "colliding in a circle": lambda n: (n % 5, (n + 1) % 5),
    "always one": lambda n: (7, 7),
}


def stream(seed, gaps, ids, events=400, **how):
    world = World(seed, most_writes=events + 1, **how)
    replies = {str(event): reply for event, reply in map(HONEST_IDS[ids], range(events))}
    world.app = lambda zap, record: replies.get(record)
    for n, seconds in enumerate(accumulate(GAPS[gaps](world.random, n) for n in range(events))):
        world.send(seconds, HONEST_IDS[ids](n)[0])
    return world.run()


@pytest.mark.parametrize("ids", HONEST_IDS)
@pytest.mark.parametrize("gaps", GAPS)
def test_honest_hooks_all_go_through(gaps, ids):
    for seed in SEEDS:
        world = stream(seed, gaps, ids)
        assert (world.paused, world.writes[0]) == (set(), 400), seed


@pytest.mark.parametrize("ids", HONEST_IDS)
@pytest.mark.parametrize("gaps", ["at random", "people"])
def test_honest_polls_all_go_through(gaps, ids):
    for seed in SEEDS:
        world = stream(seed, gaps, ids, polled_every=5)
        assert (world.paused, world.writes[0]) == (set(), 400), seed


@pytest.mark.parametrize("gaps", GAPS)
def test_honest_hooks_of_many_kinds_all_go_through(gaps):
    for seed in SEEDS:
        world = World(seed)
        for seconds in accumulate(GAPS[gaps](world.random, n) for n in range(400)):
            world.send(seconds, kind=int(world.random.paretovariate(1)))
        assert (world.run().paused, world.writes[0]) == (set(), 400), seed


def test_a_person_who_talks_with_a_busy_zap_is_not_taken_for_a_loop():
    for seed in SEEDS:
        world = World(seed, most_writes=1000)
        world.app = lambda zap, kind, w=world: kind and w.send(w.random.uniform(4, 20), kind=kind)
        world.send(0, kind=1)
        assert amid_a_stream(world, rate=1).paused == set(), seed


@pytest.mark.parametrize(
    ("thinks", "rate", "paused"),
    [((4, 20), 1, set()), ((0.8, 1.2), 2, {0})],
    ids=["a person", "a bot"],
)
def test_a_sender_known_only_by_an_id_is_a_loop_if_it_answers_at_once(thinks, rate, paused):
    for seed in SEEDS:
        world = World(seed, most_writes=1000, guesses=True)
        world.app = lambda zap, record, w=world: (
            w.send(w.random.uniform(*thinks), record) if record == "sender" else None
        )
        world.send(0, "sender")
        assert amid_a_stream(world, rate=rate).paused == paused, seed


def test_a_slow_chain_amid_a_stream_is_paused_by_ids_under_any_name():
    for seed in SEEDS:
        world = World(seed, most_writes=1000, guesses=True)
        echo = loop(world, lambda random: random.uniform(10, 20), "counted").app
        world.app = lambda zap, record, echo=echo: record and echo(zap, record)
        assert amid_a_stream(world, rate=1).paused == {0}, seed


def test_few_runs_of_a_burst_or_an_import_ask():
    for seed in SEEDS:
        assert stream(seed, "an import, a row at a time", "none", events=2000).asks < 300, seed
        assert bursts(seed, [2000], pause=0).asks < 300, seed


@pytest.mark.parametrize("ids", ["none", "always one"])
def test_a_steady_stream_pays_a_few_milliseconds_once(ids):
    for seed in SEEDS:
        delays = sorted(stream(seed, "5 a second", ids, events=300).delays)
        assert (delays[-2], delays[-1] < 0.03) == (0, True), seed


@pytest.mark.parametrize(("ids", "most"), [("none", 10), ("colliding", 20)])
@pytest.mark.parametrize(
    "gaps", ["5 a second", "at random", "people", "a heartbeat", "now and then", "a slow job"]
)
def test_few_runs_in_a_thousand_wait_at_all(gaps, ids, most):
    for seed in SEEDS:
        assert sum(map(bool, stream(seed, gaps, ids, events=1000).delays)) < most, seed


@pytest.mark.parametrize("gap", [0.02, 0.08, 0.4, 3])
@pytest.mark.parametrize("ahead", [2, 3, 4, 5, 7, 12])
def test_an_import_into_a_table_whose_ids_are_just_ahead_goes_through(gap, ahead):
    for seed in SEEDS:
        world, numbers = World(seed), count(1 + ahead)
        world.app = lambda zap, record, numbers=numbers: next(numbers)
        for number in range(1, 401):
            world.send(gap * (number + world.random.uniform(0, 0.05)), number)
        assert (world.run().paused, world.writes[0]) == (set(), 400), seed


@pytest.mark.slow
def test_an_import_of_50_000_rows_whose_ids_collide_is_hardly_held():
    world = stream(1, "an import, a row at a time", "colliding", events=50_000)
    assert (world.paused, world.writes[0]) == (set(), 50_000)
    assert (max(world.delays) < 2, sum(map(bool, world.delays)) < 500) == (True, True)


@pytest.mark.parametrize("ids", HONEST_IDS)
@pytest.mark.parametrize("thinks", [0.001, 0.3])
def test_a_sender_that_waits_for_each_run_to_end_goes_through(thinks, ids):
    for seed in SEEDS:
        world = sender_that_waits(seed, thinks, HONEST_IDS[ids]).run()
        assert (world.paused, world.writes[0]) == (set(), 200), seed


def sender_that_waits(seed, thinks, ids):
    world, numbers, replies = World(seed), iter(range(200)), {}

    def send_next():
        if (n := next(numbers, None)) is not None:
            event, replies[str(ids(n)[0])] = ids(n)
            world.send(thinks * world.random.uniform(1, 1.2), event, ended=send_next)

    world.app = lambda zap, record: replies.get(record)
    send_next()
    return world


def bursts(seed, sizes, pause, rate=1000):
    """From a busy machine, which now and then stalls."""
    world, at = World(seed, most_writes=20_000), 0
    for size in sizes:
        for _ in range(size):
            at += world.random.expovariate(rate) + 0.03 * (world.random.random() < 0.01)
            world.send(at)
        at += pause * world.random.uniform(0.8, 1.2)
    return world.run()


@pytest.mark.parametrize("pause", [0.3, 1.5, 5])
@pytest.mark.parametrize(
    "sizes", [[500, 1000, 2000, 2000], [1, 600], [40, 2000], [25] * 12, [40, 25, 70, 130, 260, 30]]
)
def test_the_pause_between_bursts_does_not_hold_up_the_next(sizes, pause):
    for seed in SEEDS:
        world = bursts(seed, sizes, pause)
        assert (world.paused, len(world.delays)) == (set(), sum(sizes)), seed
        assert max(world.delays) < (0.6 if pause > 1 else 1), (seed, max(world.delays))


@pytest.mark.parametrize(("seed", "pause"), [(0, 4), (2, 2)])
def test_neither_larger_batches_nor_a_trickle_after_them_are_laps_of_the_first(seed, pause):
    world = bursts(seed, [500, 2000, 2000, 2000] * 2, pause, rate=2000)
    for number in range(110):
        world.send(3 + number / 5)
    assert len(world.run().delays) == 13_110 and max(world.delays) < 1


@pytest.mark.parametrize("seed", [0, 3, 13])
def test_a_trickle_and_then_a_burst_are_not_taken_for_growth(seed):
    world = World(seed, most_writes=5000, runs_a_second=400)
    for number in range(110):
        world.send(number / 5)
    for size in (500, 2000):
        world.run().now += 1.5
        for at in accumulate(world.random.expovariate(700) for _ in range(size)):
            world.send(at)
    assert len(world.run().delays) == 2610 and max(world.delays) < 2


def test_repeated_bursts_are_tried_once_and_a_loop_after_them_is_still_paused():
    for seed in SEEDS:
        world = bursts(seed, [40] * 10, pause=2)
        assert sum(map(bool, world.delays)) < 80, seed
        world.now += 2
        loop(world, LAGS["50 ms"], "none").run()
        assert (world.paused, world.writes[0] <= 425) == ({0}, True), (seed, world.writes)
