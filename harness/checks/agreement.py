"""Runs the same tasks on the real pool and in simulation. Mean and p99 latency must be within 10% in
nine cells of ten, and loss within 0.01 in all. It takes about nine minutes, on two otherwise idle cores.

A virtual machine's host takes cores away now and then, which no model of the guest can know. So a real
run from which it took more than half a percent is repeated, whatever its figures, and the calmest counts.

`agreement.py 2` takes other tasks."""

import itertools
import math
import sys
from pathlib import Path

from common import conclude, poolbench, rows, written

seed = sys.argv[1] if len(sys.argv) > 1 else 1
QUEUES = ["array", "linked", "synchronous", "priority"]
POLICIES = ["abort", "caller-runs", "discard", "discard-oldest", "block"]


def capacity_of(threads, cores, computing, waiting):
    """The tasks a second that always busy threads complete, by the product form of a closed network."""
    ways = [
        waiting ** (threads - n) / math.factorial(threads - n) * math.prod(computing / min(k + 1, cores) for k in range(n))
        for n in range(threads + 1)
    ]
    return sum(min(n, cores) * way for n, way in enumerate(ways)) / sum(ways) / computing


# Threads, and the most tasks a second that they can carry.
WORKS = {
    "waiting": (4, 400, "work = 'sleep'\nmean = '10ms'"),
    "computing": (2, 400, "work = 'cpu'\nmean = '5ms'"),
    "mixed": (6, capacity_of(6, 2, 0.003, 0.006), "cpu_share = '33.3%'\nmean = '9ms'"),
}
CLASSES = "class = [{ name = 'urgent', share = 1, priority = 1 }, { name = 'routine', share = 3 }]"

cells = []
for n, (queue, policy) in enumerate(itertools.product(QUEUES, POLICIES)):
    work, load = list(WORKS)[n % 3], [0.85, 0.7, 0.85, 0.5][n % 4]
    threads, full, keys = WORKS[work]
    # A producer that runs tasks with no queue before it falls behind at a higher load.
    load = min(load, 0.6) if (queue, policy) == ("synchronous", "caller-runs") else load
    capacity = "" if queue == "synchronous" else "capacity = 8"
    pool = f"queue = '{queue}'\npolicy = '{policy}'\nthreads = {threads}\n{capacity}"
    cells.append((f"{queue}, {policy}, {work}", load, pool, f"rate = {full * load}\n{keys}"))
cells += [
    ("16 threads on 2 cores, computing", 0.7, "threads = 16", "rate = 280\nwork = 'cpu'\nmean = '5ms'"),
    ("24 threads, 5% computing", 0.7, "threads = 24", "rate = 800\ncpu_share = '5%'\nmean = '21ms'"),
    ("4 connections, mixed", 0.8, "threads = 8", "rate = 400\ncpu_share = '20%'\nmean = '10ms'\nbackend = 4"),
    ("deadlines, waiting", 0.85, "threads = 4\nstart_within = '20ms'", "rate = 340\nmean = '10ms'"),
    ("growth, 3 producers, waiting", 0.6, "core_threads = 2\nmax_threads = 8\ncapacity = 4\nkeep_alive = '30ms'",
     "rate = 480\nmean = '10ms'\nproducers = 3"),
    ("bursts, mixed", 0.6, "threads = 6", "rate = 400\narrivals = 'bursts'\nburst = 20\ncpu_share = '25%'\nmean = '9ms'"),
]

MOST_STOLEN, ATTEMPTS = 0.005, 4


def ticks():
    """The time that the host has taken, and all time. Only Linux tells."""
    stat = Path("/proc/stat")
    times = [int(it) for it in stat.read_text().split()[1:9]] if stat.exists() else [0] * 8
    return times[7], sum(times)


def summary(command, plan):
    return rows(poolbench(command, plan)[0] / "summary.csv")[0]


def calmly(command, plan):
    """The share of the time that was stolen, and the summary."""
    runs = []
    while len(runs) < ATTEMPTS and all(stolen > MOST_STOLEN for stolen, _ in runs):
        before, row = ticks(), summary(command, plan)
        stolen, total = (now - then for now, then in zip(ticks(), before))
        runs.append((stolen / max(total, 1), row))
    return min(runs, key=lambda run: run[0])


close, worst_loss = 0, 0
print(f"{'':40}{'load':>5}{'mean ms':>9}{'model':>8}{'p99 ms':>9}{'model':>8}{'lost':>8}{'model':>8}{'stolen':>8}")
for name, load, pool, workload in cells:
    top = f"trials = 2\nduration = '8s'\nwarmup = '500ms'\ncores = 2\nseed = {seed}"
    plan = written(f"{top}\n[pool]\n{pool}\n[[workload]]\n{workload}\n{CLASSES}", ".toml")
    # A simulation measures its overheads on the real pool.
    (stolen, real), (_, model) = calmly("sweep", plan), calmly("simulate", plan)
    mean, p99 = (float(model[key]) / float(real[key]) - 1 for key in ("latency_mean_us", "latency_p99_us"))
    losses = float(real["loss_ratio"]), float(model["loss_ratio"])
    is_close = max(abs(mean), abs(p99)) <= 0.1
    close, worst_loss = close + is_close, max(worst_loss, abs(losses[0] - losses[1]))
    print(
        f"{name:40}{load:5.0%}{float(real['latency_mean_us']) / 1e3:9.2f}{mean:+8.1%}"
        f"{float(real['latency_p99_us']) / 1e3:9.1f}{p99:+8.1%}{losses[0]:8.4f}{losses[1]:8.4f}{stolen:8.1%}"
        f"{'' if is_close else '  off'}",
        flush=True,
    )
conclude(
    close >= 0.9 * len(cells) and worst_loss <= 0.01,
    f"{close} of {len(cells)} cells are within 10%, and loss is off by {worst_loss:.4f} at most.",
)
