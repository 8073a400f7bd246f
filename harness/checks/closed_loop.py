"""Records five real programs, tunes each for a higher rate, and runs it on the advice with new arrivals.
Each must meet its objective, and miss it with two threads fewer. It takes about ten minutes, on two
otherwise idle cores.

`closed_loop.py 2` takes other arrivals, and `closed_loop.py 1 mixed` one program."""

import re
import sys
import time

from common import advice, conclude, poolbench, run, scratch, written

seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1
# The recorded rate, the rate to tune for, the p99 to meet, and what the recording cannot show.
PROGRAMS = {
    "computing": (150, 300, "60ms", ""),
    "waiting": (250, 600, "120ms", ""),
    "mixed": (250, 600, "100ms", ""),
    "database": (250, 600, "80ms", "--backend 8"),
    "bursty": (200, 400, "100ms", ""),
}


def serve(config):
    """The share on time, and whether the objective is met."""
    said = run("service", "load", config, f"--kind {kind} --rate {rate} --within {within} --seed {1000 + seed}").stdout
    on_time, lost = re.match(r"([\d.]+)% .* and (\d+) were lost", said).groups()
    return f"{on_time}% on time, {lost} lost", float(on_time) >= 99 and lost == "0"


failed = []
for kind in sys.argv[2:] or PROGRAMS:
    recorded_rate, rate, within, flags = PROGRAMS[kind]
    trace = scratch(f"-{kind}.csv")
    run("service", "record", trace, f"--kind {kind} --rate {recorded_rate} --seed {seed}")
    began = time.monotonic()
    folder, tuned = poolbench("tune --trace", trace, f"--rate {rate} --latency-p99 {within}", flags)
    print(f"{kind}, {recorded_rate}/s to {rate}/s, p99 {within}, tuned in {time.monotonic() - began:.0f} s")
    print("".join(f"  {line}\n" for line in tuned.stdout.splitlines() if re.match("Use|  [pm]", line)), end="")
    threads = advice(folder)["max_threads"]
    found, is_met = serve(folder / "pool.toml")
    print(f"  {threads} threads: {found}", flush=True)
    # No pool has fewer threads than one.
    if fewer := max(threads - 2, 1) if threads > 1 else None:
        smaller = re.sub(r"_threads = \d+", f"_threads = {fewer}", (folder / "pool.toml").read_text())
        found, is_met_with_fewer = serve(written(smaller, ".toml"))
        print(f"  {fewer} threads: {found}", flush=True)
        is_met = is_met and not is_met_with_fewer
    if kind == "computing":
        _, refused = poolbench("tune --trace", trace, f"--rate 1000 --latency-p99 {within}", exits=(0, 1))
        print(f"  at 1000/s: {refused.stdout.splitlines()[0]}")
        is_met = is_met and refused.returncode == 1 and "cores" in refused.stdout
    failed += [] if is_met else [kind]
conclude(not failed, f"the advice was wrong for: {', '.join(failed) or 'none'}.")
