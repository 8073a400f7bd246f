"""Tunes 100 random loads that the M/M/c/K queue solves exactly. Theory must confirm each advice, and
none may be more than one thread or 5% above the fewest that would do.

Theory knows no overheads, so they are off. `advice.py measured` leaves them on, and `advice.py off 2`
takes other loads."""

import math
import random
import sys

from common import advice, conclude, poolbench
from formulas import mmck, mmck_on_time

# No finite queue loses nothing for ever, so "no task lost" is held to one in a million.
NO_LOSS = 1e-6
overheads = sys.argv[1] if len(sys.argv) > 1 else "off"
draw = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 1)


def between(low, high):
    return math.exp(draw.uniform(math.log(low), math.log(high)))


def meets(threads, slots):
    on_time = mmck_on_time(threads, slots, load, limit)
    return mmck(threads, slots, load)[0] <= (loss or NO_LOSS) and on_time >= percent / 100


def can_meet(threads):
    """The fewest slots that keep to the loss are tried, and every larger size in steps of 10%."""
    sizes = sorted({math.ceil(1.1**power) for power in range(115)} | set(range(1, 30)))
    return any(meets(threads, slots) for slots in sizes)


wrong, excess = 0, []
print("    mean  erlangs  objective                          advice        fewest")
for _ in range(100):
    mean_us, load = round(between(100, 10e6)), between(0.3, 300)
    percent, loss = draw.choice([90, 99, 99, 99.9]), draw.choice([0, 0, 0.0001, 0.001, 0.01])
    # From a little above what the tasks take by themselves to five times that.
    limit = -math.log(1 - percent / 100) * between(1.1, 5)
    key = f"--latency-p{percent}".replace(".", "")
    flags = f"--rate {load / mean_us * 1e6} --mean {mean_us}us --work sleep {key} {round(limit * mean_us * 1e3)}ns"
    folder, ended = poolbench("tune", flags, f"--max-loss {loss} --overheads {overheads} --no-confirm", exits=(0, 1))
    goal = f"{mean_us / 1e3:8.4g} ms {load:6.1f}  p{percent} in {limit:4.1f} means, {loss:.2%} lost"
    if ended.returncode:
        wrong += 1
        print(f"{goal:52} none: {ended.stdout.splitlines()[0]}", flush=True)
        continue
    threads, slots = advice(folder)["max_threads"], advice(folder)["capacity"]
    fewest = threads
    while fewest > 1 and can_meet(fewest - 1):
        fewest -= 1
    verdict = "" if meets(threads, slots) else "MISSES"
    verdict += "TOO MANY" if threads > max(fewest + 1, fewest * 1.05) else ""
    wrong += bool(verdict)
    excess.append(threads - fewest)
    print(f"{goal:52} {threads:4} + {slots:<6} {fewest:4} {verdict}", flush=True)

conclude(not wrong, f"{100 - wrong} of 100 are right, and {excess.count(0)} have exactly the fewest threads.")
