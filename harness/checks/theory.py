"""Holds the simulation against Erlang B, M/M/c/K and Cobham's formula. It must be within 1% of each."""

from common import conclude, poolbench, rows, written
from formulas import cobham, erlang_b, mmck

TASKS = 20_000_000
errors = []


def simulate(rate, *words):
    timing = f"--rate {rate} --duration {TASKS // rate}s --trials 2 --overheads off"
    return poolbench("simulate", *words, timing)[0]


def compare(name, found, exact):
    errors.append(abs(float(found) / exact - 1))
    print(f"{name:58} {float(found):12.6g} {exact:12.6g} {errors[-1]:8.2%}")


print(f"{'':58} {'simulated':>12} {'exact':>12} {'error':>8}")
plain = written("", ".toml")
# Erlang B holds for any distribution of service times.
for threads, rate, service in [(1, 100, "exponential"), (4, 200, "lognormal"), (30, 2800, "constant")]:
    flags = f"--queue synchronous --threads {threads} --mean 10ms --service {service}"
    [row] = rows(simulate(rate, plain, flags) / "summary.csv")
    compare(f"Erlang B, {threads} threads, {service}: loss", row["loss_ratio"], erlang_b(threads, rate / 100))

for queue, threads, slots, rate in [("array", 2, 4, 180), ("linked", 8, 16, 780), ("priority", 1, 10, 120)]:
    flags = f"--queue {queue} --threads {threads} --capacity {slots} --mean 10ms"
    [row] = rows(simulate(rate, plain, flags) / "summary.csv")
    loss, wait, _ = mmck(threads, slots, rate / 100)
    compare(f"M/M/{threads}/{threads + slots}, {queue}: loss", row["loss_ratio"], loss)
    compare(f"M/M/{threads}/{threads + slots}, {queue}: mean wait, us", row["wait_mean_us"], wait * 1e4)

# From the most urgent: share, service, mean in ms, and the mean of its square over the squared mean.
CLASSES = [(0.2, "constant", 2, 1), (0.3, "exponential", 5, 2), (0.5, "exponential", 10, 2)]
plan = "[pool]\nqueue = 'priority'\ncapacity = 'unbounded'\nthreads = 1\n[[workload]]\n" + "".join(
    f"[[workload.class]]\nname = 'c{n}'\nshare = {share}\npriority = {-n}\nservice = '{kind}'\nmean = '{mean}ms'\n"
    for n, (share, kind, mean, _) in enumerate(CLASSES)
)
waits = cobham([(100 * share, mean / 1e3, square * (mean / 1e3) ** 2) for share, _, mean, square in CLASSES])
for row, wait in zip(rows(simulate(100, written(plan, ".toml")) / "classes.csv"), waits, strict=True):
    compare(f"Cobham, class {row['class']}: mean wait, us", row["wait_mean_us"], wait * 1e6)

conclude(max(errors) <= 0.01, f"the largest error in {len(errors)} figures is {max(errors):.2%}.")
