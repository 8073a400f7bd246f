"""Exact results of queueing theory. Loads are in erlangs, and times in mean service times."""

import numpy as np
from scipy.stats import poisson


def erlang_b(threads, load):
    loss = 1.0
    for count in range(1, threads + 1):
        loss = load * loss / (count + load * loss)
    return loss


def mmck(threads, slots, load):
    """The loss, the mean wait of the tasks that get in, and the chance of each number in the system."""
    steps = np.log(load / np.minimum(np.arange(1, threads + slots + 1), threads))
    odds = np.concatenate([[0], np.cumsum(steps)])
    chances = np.exp(odds - odds.max())
    chances /= chances.sum()
    queued = chances[threads:] @ np.arange(slots + 1)
    return chances[-1], queued / (load * (1 - chances[-1])), chances


def mmck_on_time(threads, slots, load, limit):
    """The share of offered tasks that an M/M/c/K queue finishes within `limit`."""
    chances = mmck(threads, slots, load)[2]
    # While a task waits, the pool ends one at the rate `threads`. The task's own service is then
    # ended by each further event of that process with a chance of one in `threads`.
    needed = np.concatenate([[chances[:threads].sum()], chances[threads:-1]])
    events = threads * limit
    running = done = on_time = 0.0
    for count, chance in enumerate(poisson.pmf(np.arange(int(events + 12 * events**0.5 + 30)), events)):
        done += running / threads
        running += (needed[count] if count < len(needed) else 0) - running / threads
        on_time += chance * done
    return on_time


def cobham(classes):
    """Mean waits at one server. Classes come most urgent first, as rate, mean service and its mean square."""
    residual = sum(rate * square for rate, _, square in classes) / 2
    ahead, waits = 0.0, []
    for rate, mean, _ in classes:
        waits.append(residual / ((1 - ahead) * (1 - ahead - rate * mean)))
        ahead += rate * mean
    return waits
