"""Times the simulation on one core beside SimPy and Ciw, and the tuning of a day's trace. Linux only.

It must simulate 10 million tasks a second, and 100 times as many as either. A day of 2.5 million rows must
be tuned in 15 s and 500 MiB, and ten days may cost twelve times as much."""

import multiprocessing
import os
import random
import subprocess
import time
from statistics import median

import ciw
import numpy as np
import simpy

from common import PROGRAMS, conclude, scratch, written

RATE, THREADS, MEAN = 6000, 8, 0.001
TRIALS = 2
PLAN = written(f"trials = {TRIALS}\nwarmup = '0s'", ".toml")


def timed(*words):
    """Seconds and peak MiB of a whole poolbench command, and what it printed."""
    began = time.monotonic()
    command = [PROGRAMS["poolbench"], *map(str, words), "--out", scratch()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        said = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, said
    return time.monotonic() - began, usage.ru_maxrss / 1024, said


def ours(rate, flags, tasks=40_000_000):
    return TRIALS * tasks / timed("simulate", PLAN, *f"--rate {rate} --duration {tasks * 1000 // rate}ms {flags}".split())[0]


def of_simpy(tasks=200_000):
    env, latencies = simpy.Environment(), []
    pool = simpy.Resource(env, THREADS)

    def task():
        arrived = env.now
        with pool.request() as turn:
            yield turn
            yield env.timeout(random.expovariate(1 / MEAN))
        latencies.append(env.now - arrived)

    def arrivals():
        for _ in range(tasks):
            yield env.timeout(random.expovariate(RATE))
            env.process(task())

    began = time.monotonic()
    env.process(arrivals())
    env.run()
    return len(latencies) / (time.monotonic() - began)


def of_ciw(tasks=100_000):
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(RATE)],
        service_distributions=[ciw.dists.Exponential(1 / MEAN)],
        number_of_servers=[THREADS],
    )
    began = time.monotonic()
    ciw.Simulation(network).simulate_until_max_customers(tasks)
    return tasks / (time.monotonic() - began)


def write_days(path, count, rows=2_500_000):
    """A rate that peaks each afternoon, and tasks of 400 ms on average that compute for a quarter of that."""
    draw = np.random.default_rng(1)
    hours = np.linspace(0, 24, 24 * 60 + 1)
    arrived = np.cumsum(np.concatenate([[0], 1 - 0.8 * np.cos((hours[1:] - 3) / 24 * 2 * np.pi)]))
    with open(path, "w") as file:
        file.write("arrival_us,service_us,cpu_us\n")
        for day in range(count):
            at = np.interp(np.sort(draw.uniform(0, arrived[-1], rows)), arrived, hours + 24 * day) * 3600e6
            service = draw.lognormal(np.log(400e3) - 0.32, 0.8, rows)
            columns = (it.astype(np.int64).tolist() for it in (at, service, service * draw.uniform(0.1, 0.4, rows)))
            file.writelines(f"{a},{b},{c}\n" for a, b, c in zip(*columns))


traces = [scratch(".csv"), scratch(".csv")]
# In a process of its own, since a child's peak memory starts from its parent's.
with multiprocessing.get_context("fork").Pool(1) as writer:
    writer.starmap(write_days, zip(traces, [1, 10]))
tunings = []
for trace, name in zip(traces, ["A day", "Ten days"]):
    flags = "--cores 16 --latency-p99 2500ms --no-confirm --budget 20m".split()
    tunings.append(timed("tune", "--trace", trace, *flags))
    advised = next(line for line in tunings[-1][2].splitlines() if line.startswith("Use"))
    print(f"{name}: {tunings[-1][0]:.1f} s, {tunings[-1][1]:.0f} MiB. {advised}", flush=True)

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
entrants = {
    # These three simulate the same M/M/8 queue.
    "poolbench": lambda: ours(RATE, f"--threads {THREADS} --mean 1ms --overheads off"),
    "SimPy": of_simpy,
    "Ciw": of_ciw,
    "poolbench, with overheads and the time to measure them": lambda: ours(RATE, f"--threads {THREADS} --mean 1ms"),
    "poolbench, 64 threads whose tasks share 16 cores": lambda: ours(
        1000, "--threads 64 --mean 50ms --cpu-share 25% --cores 16 --overheads off"
    ),
}
rounds = [[rate() for rate in entrants.values()] for _ in range(5)]
rates = [median(each) for each in zip(*rounds)]
for name, rate in zip(entrants, rates):
    print(f"{rate:12,.0f} tasks/s  {name}")
(day_s, day_mib, _), (ten_s, ten_mib, _) = tunings
lead, growth = rates[0] / max(rates[1:3]), max(ten_s / day_s, ten_mib / day_mib)
conclude(
    rates[0] >= 10e6 and lead >= 100 and day_s < 15 and day_mib < 500 and growth <= 12,
    f"{lead:.0f} times the faster of SimPy and Ciw; ten days cost {growth:.1f} times as much as one.",
)
