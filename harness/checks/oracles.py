"""Models of a pool in Ciw and in SimPy, which share nothing with poolbench. Times are whole nanoseconds.

Each takes tasks as (arrival, service, priority), and gives for each its start and end, or None if it is lost."""

import ciw
import simpy


def with_ciw(tasks, threads, slots):
    """First come, first served; a task that finds no slot is lost."""

    class ByTask(ciw.dists.Distribution):
        # Ciw draws a service time when the service starts.
        def sample(self, t=None, ind=None):
            return float(tasks[ind.id_number - 1][1])

    gaps = [float(b[0] - a[0]) for a, b in zip([(0,), *tasks], tasks)]
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Sequential([*gaps, float("inf")])],
        service_distributions=[ByTask()],
        number_of_servers=[threads],
        queue_capacities=[slots],
    )
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_time(tasks[-1][0] + sum(task[1] for task in tasks) + 1.0)
    found = [None] * len(tasks)
    for record in simulation.get_all_records(only=["service"]):
        found[record.id_number - 1] = (record.service_start_date, record.service_end_date)
    return found


class SharedCores:
    """Goes over every computing task at each change."""

    def __init__(self, env, count):
        self.env, self.count, self.left, self.since, self.changes = env, count, {}, 0, 0

    def compute(self, work):
        done = self.env.event()
        self._catch_up()
        self.left[done] = work
        self._plan()
        return done

    def _speed(self):
        return min(1, self.count / max(1, len(self.left)))

    def _catch_up(self):
        gain = (self.env.now - self.since) * self._speed()
        self.left, self.since = {done: work - gain for done, work in self.left.items()}, self.env.now

    def _plan(self):
        self.changes += 1
        if self.left:
            first, changes = min(self.left, key=self.left.get), self.changes
            alarm = self.env.timeout(max(0, round(self.left[first] / self._speed())))
            alarm.callbacks.append(lambda _: changes == self.changes and self._end(first))

    def _end(self, done):
        self._catch_up()
        del self.left[done]
        done.succeed()
        self._plan()


def with_simpy(tasks, threads, slots, policy="abort", producers=1, cores=1, cpu_share=0, backend=None,
               start_within=None, timeout=None, retries=0, backoff=0):
    env, found = simpy.Environment(), [None] * len(tasks)
    pool, shared = simpy.PriorityResource(env, threads), SharedCores(env, cores)
    connections = simpy.Resource(env, backend or len(tasks) * (retries + 1))
    evictions, blocked = {}, []

    def work(index):
        start, cpu = env.now, int(tasks[index][1] * cpu_share)
        if cpu:
            yield shared.compute(cpu)
        if tasks[index][1] > cpu:
            with connections.request() as connection:
                yield connection
                yield env.timeout(tasks[index][1] - cpu)
        return start, env.now

    def is_full():
        return pool.count + len(pool.queue) >= threads + slots

    def enter(index):
        turn = pool.request(priority=-tasks[index][2])
        evictions[turn] = env.event()
        return env.process(attempt(index, turn))

    def attempt(index, turn):
        expiry = env.timeout(start_within) if start_within else env.event()
        yield turn | evictions[turn] | expiry
        times = None
        if turn.triggered:
            times = yield from work(index)
            pool.release(turn)
            yield env.timeout(0)
        elif not evictions[turn].triggered:
            turn.cancel()
        del evictions[turn]
        if blocked and not is_full():
            waiter, admitted = blocked.pop(0)
            admitted.succeed(enter(waiter))
        return times

    def last_of_its_moment():
        # More turns than any chain of events at one moment takes.
        for _ in range(30):
            yield env.timeout(0)

    def client(index, sent):
        for retry in range(retries + 1):
            if retry:
                yield env.timeout(backoff << retry - 1)
                sent = None if is_full() else enter(index)
            if sent:
                yield sent | (env.timeout(timeout) if timeout else env.event())
                if sent.triggered and sent.value:
                    found[index] = sent.value
                    return

    def producer(first):
        for index in range(first, len(tasks), producers):
            if tasks[index][0] > env.now:
                yield env.timeout(tasks[index][0] - env.now)
            yield from last_of_its_moment()
            if is_full() and policy == "discard-oldest" and pool.queue:
                victim = min(pool.queue, key=lambda turn: -turn.priority)
                if -victim.priority <= tasks[index][2]:
                    victim.cancel()
                    evictions[victim].succeed()
            if not is_full():
                env.process(client(index, enter(index)))
            elif policy == "block":
                blocked.append((index, env.event()))
                env.process(client(index, (yield blocked[-1][1])))
            elif policy == "caller-runs":
                found[index] = yield from work(index)
            else:
                env.process(client(index, None))

    for first in range(producers):
        env.process(producer(first))
    env.run()
    return found
