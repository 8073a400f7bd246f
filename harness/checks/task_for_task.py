"""Replays a trace in poolbench, in Ciw and in SimPy. Each task must have the same fate, start and end.

    task_for_task.py TRACE [flags that read it, such as --unit s or --mean 2s]

Without a trace it makes a bursty one. Simulators order events at one instant each in their own way, so
for a trace of whole milliseconds pass `--tick 1ms`, which spreads its arrivals."""

import random
import sys
from pathlib import Path

from common import conclude, poolbench, rows, written
from oracles import with_ciw, with_simpy

# Each change on shared cores rounds to a nanosecond, and the two round differently.
SHARED_TOLERANCE_NS = 1000


def made_up():
    draw, now, lines = random.Random(1), 0, ["arrival_ms,service_ms"]
    for _ in range(3000):
        now += draw.expovariate(1 / draw.choice([1, 1, 1, 20]))
        lines.append(f"{now:.6f},{draw.lognormvariate(2.5, 1):.6f}")
    return written("\n".join(lines), ".csv")


trace = [Path(sys.argv[1]), *sys.argv[2:]] if len(sys.argv) > 1 else [made_up()]
PLAN = "trials = 1\noverheads = 'off'\ndrain = '7days'\n[[workload]]\nwork = 'sleep'\n"
CLASSES = "class = [{ name = '0' }, { name = '1', priority = 1 }, { name = '2', priority = 2 }]"


def nanos(micros):
    return int(micros.replace(".", ""))


def replay(queue, threads, slots, **keys):
    plan = written(PLAN + (CLASSES if queue == "priority" else ""), ".toml")
    flags = [f"--queue {queue} --threads {threads}", f"--capacity {slots}" if slots else ""]
    for key, value in keys.items():
        unit = "ns" if key in ("start_within", "timeout", "backoff") else ""
        flags.append(f"--{key.replace('_', '-')} {value}{unit}")
    folder, _ = poolbench("simulate", plan, "--tasks --trace", *trace, *flags)
    table = sorted(rows(folder / "tasks.csv"), key=lambda row: int(row["task"]))
    tasks = [(nanos(row["arrival_us"]), nanos(row["service_us"]), int(row["class"] or 0)) for row in table]
    return tasks, [(nanos(row["start_us"]), nanos(row["end_us"])) if row["start_us"] else None for row in table]


tasks, _ = replay("array", 1, 1)
mean = sum(task[1] for task in tasks) // len(tasks)
threads = max(1, round(1.2 * mean * len(tasks) / tasks[-1][0]))
cases = [
    (with_ciw, "synchronous", threads, 0, {}),
    (with_ciw, "array", threads, 4, {}),
    (with_ciw, "linked", 2 * threads, 100_000, {}),
    (with_simpy, "priority", threads, 16, {}),
    (with_simpy, "array", threads, 4, {"policy": "discard-oldest"}),
    (with_simpy, "priority", threads, 4, {"policy": "discard-oldest"}),
    (with_simpy, "linked", threads, 2, {"policy": "block", "producers": 3}),
    (with_simpy, "synchronous", threads, 0, {"policy": "block"}),
    (with_simpy, "array", threads, 2, {"policy": "caller-runs", "producers": 2}),
    (with_simpy, "array", threads, 4, {"start_within": mean + 1}),
    (with_simpy, "array", 4 * threads, 64, {"cores": max(1, threads // 2), "cpu_share": 0.5}),
    (with_simpy, "array", 4 * threads, 64, {"backend": threads}),
    (with_simpy, "array", threads, 8, {"timeout": 3 * mean + 1, "retries": 2, "backoff": mean + 7}),
]
different = 0
for oracle, queue, threads, slots, keys in cases:
    tasks, ours = replay(queue, threads, slots, **keys)
    theirs, tolerance = oracle(tasks, threads, slots, **keys), SHARED_TOLERANCE_NS if "cores" in keys else 0
    same = sum(
        a == b or bool(a and b) and max(abs(a[0] - b[0]), abs(a[1] - b[1])) <= tolerance
        for a, b in zip(ours, theirs, strict=True)
    )
    different += len(tasks) - same
    waited = sum(bool(times) and times[0] > task[0] for task, times in zip(tasks, ours))
    case = f"{oracle.__name__[5:]:6}{queue}({slots}), {threads} threads " + " ".join(map(str, keys.items()))
    print(f"{same:6} of {len(tasks)} alike; {waited:5} waited, {ours.count(None):5} lost  {case}", flush=True)
conclude(not different, f"{different} tasks differ in {len(cases)} replays.")
