// oneTBB under the loads of trial/times.rs. Each line of input asks for a sample, taken in a new
// arena, and is answered by a line of figures.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr long CHUNK = 128, PROMPTLY = 20'000, AT_LEISURE = 1'000'000, SETTLE = 2'000'000, HANG = 30'000'000'000;

struct alignas(128) Slot {
    std::atomic<long> value{0};
};

std::mutex tallies_lock;
std::vector<Slot*> tallies;
thread_local Slot* tally = nullptr;
thread_local unsigned long chain = 1;

long now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void sleep_for(long nanos) { std::this_thread::sleep_for(std::chrono::nanoseconds(nanos)); }

long completed() {
    std::lock_guard lock(tallies_lock);
    long sum = 0;
    for (Slot* it : tallies) sum += it->value.load(std::memory_order_acquire);
    return sum;
}

void await_completed(long total, long interval) {
    for (long limit = now() + HANG; completed() < total && now() < limit;) sleep_for(interval);
    if (completed() != total) std::abort();
}

struct Job {
    long id, steps;
    Slot* stamp;

    void operator()() const {
        if (steps > 0) {
            unsigned long x = chain;
            for (long step = 0; step < steps; step++) {
                x ^= x << 13;
                x ^= x >> 7;
                x ^= x << 17;
            }
            chain = x;
        }
        if (stamp) stamp->value.store(now(), std::memory_order_relaxed);
        if (!tally) {
            std::lock_guard lock(tallies_lock);
            tallies.push_back(tally = new Slot);
        }
        tally->value.store(tally->value.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
};

void grow(tbb::task_group& group, long depth) {
    for (int child = 0; depth > 0 && child < 2; child++) group.run([&group, depth] { grow(group, depth - 1); });
    Job{}();
}

long leaves(long depth) {
    if (depth == 0) return 1;
    Job{}();
    long left = 0, right = 0;
    tbb::parallel_invoke([&] { left = leaves(depth - 1); }, [&] { right = leaves(depth - 1); });
    return left + right;
}

std::string cost(long start, long tasks) { return "ns/task=" + std::to_string(double(now() - start) / tasks); }

struct Trial {
    std::string load;
    long size, producers, steps;
    tbb::task_arena& arena;

    std::string measure(long length) {
        if (load == "flood") return flood(length);
        if (load == "burst") return bursts(length);
        if (load == "forks") return repeated((1L << size) - 1, length, [&](auto&) {
            if (leaves(size) != 1L << size) std::abort();
        });
        if (load == "tree") return repeated((2L << size) - 1, length, [&](auto& group) { grow(group, size); });
        if (load == "scope") return repeated(size, length, [&](auto& group) {
            for (long id = 0; id < size; id++) group.run(Job{id, steps, nullptr});
        });
        std::abort();
    }

    std::string flood(long length) {
        long before = completed(), start = now();
        std::atomic<long> tasks{0};
        std::vector<std::thread> threads;
        for (long producer = 0; producer < producers; producer++) threads.emplace_back([&] {
            long id = 0;
            while (id == 0 || id % CHUNK != 0 || now() < start + length) arena.enqueue(Job{id++, steps, nullptr});
            tasks += id;
        });
        for (auto& thread : threads) thread.join();
        await_completed(before + tasks, PROMPTLY);
        return cost(start, tasks);
    }

    std::string bursts(long length) {
        std::vector<Slot> stamps(size);
        std::vector<long> nanos;
        for (long deadline = now() + length; nanos.empty() || now() < deadline;) {
            sleep_for(SETTLE);
            long total = completed() + size, start = now(), end = start;
            for (long id = 0; id < size; id++) arena.enqueue(Job{id, steps, &stamps[id]});
            await_completed(total, AT_LEISURE);
            for (Slot& stamp : stamps) end = std::max(end, stamp.value.load());
            nanos.push_back(end - start);
        }
        std::sort(nanos.begin(), nanos.end());
        return "us/burst=" + std::to_string(nanos[(nanos.size() - 1) / 2] / 1e3);
    }

    // The calling thread joins the arena and works too, as it does for oneTBB's users.
    template <class Call>
    std::string repeated(long tasks, long length, Call call) {
        long before = completed(), start = now(), total = 0;
        for (; total == 0 || now() < start + length; total += tasks) arena.execute([&] {
            tbb::task_group group;
            call(group);
            group.wait();
        });
        await_completed(before + total, PROMPTLY);
        return cost(start, total);
    }
};

}  // namespace

int main() {
    std::string load, distinct;
    long size, producers, workers, capacity, steps, sleep, length;
    while (std::cin >> load >> size >> producers >> workers >> capacity >> distinct >> steps >> sleep >> length) {
        bool caller_works = load != "flood" && load != "burst";
        tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers + !caller_works);
        tbb::task_arena arena(workers, caller_works);
        Trial trial{load, size, producers, steps, arena};
        trial.measure(length / 4);
        std::cout << trial.measure(length) << std::endl;
    }
}
