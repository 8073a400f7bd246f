import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/**
 * One of the JDK's pools under the loads of trial/times.rs. Each line of input asks for a sample,
 * taken on a new pool, and is answered by a line of figures.
 */
public final class Peers {
    static final int CHUNK = 128, SHARED_CHUNK = 1024, FIRING = 2000, IN_FLIGHT = 1000;
    static final long PROMPTLY = 20_000, AT_LEISURE = 1_000_000, SETTLE = 2_000_000, FIRING_GAP = 150_000;
    static final long HANG = 30_000_000_000L;

    /** Longs between two that must not share a cache line. */
    static final int PAD = 16;
    static final int COUNT = PAD, CHAIN = PAD + 1;
    static final Queue<AtomicLongArray> TALLIES = new ConcurrentLinkedQueue<>();
    static final ThreadLocal<AtomicLongArray> TALLY = ThreadLocal.withInitial(() -> {
        var tally = new AtomicLongArray(2 * PAD + 2);
        tally.set(CHAIN, 1);
        TALLIES.add(tally);
        return tally;
    });

    final String name, load;
    final int size, producers, workers, capacity, steps, sleepMillis;
    final boolean distinct;
    ExecutorService pool;
    long[] stamps;

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] fields = line.split(" ");
            long length = Long.parseLong(fields[8]);
            var trial = new Peers(arguments[0], fields);
            trial.start();
            if (trial.load.equals("pending")) trial.timers(trial.size / 100);
            else trial.measure(length / 4);
            String figures = trial.measure(length);
            trial.stop();
            System.out.println(figures);
        }
    }

    Peers(String name, String[] fields) {
        this.name = name;
        load = fields[0];
        size = Integer.parseInt(fields[1]);
        producers = Integer.parseInt(fields[2]);
        workers = Integer.parseInt(fields[3]);
        capacity = Integer.parseInt(fields[4]);
        distinct = Boolean.parseBoolean(fields[5]);
        steps = Integer.parseInt(fields[6]);
        sleepMillis = Integer.parseInt(fields[7]);
    }

    void start() {
        if (name.equals("jdk-forkjoin")) {
            // Its documentation advises first in, first out for event-style tasks.
            boolean fifo = !load.equals("join") && !load.equals("tree") && !load.equals("forks");
            pool = new ForkJoinPool(workers, ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, fifo);
            return;
        }
        if (name.startsWith("jdk-scheduled")) {
            var scheduler = new ScheduledThreadPoolExecutor(workers);
            scheduler.setRemoveOnCancelPolicy(name.endsWith("removing"));
            scheduler.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
            scheduler.prestartAllCoreThreads();
            pool = scheduler;
            return;
        }
        BlockingQueue<Runnable> queue = switch (name) {
            case "jdk-array" -> new ArrayBlockingQueue<>(capacity);
            case "jdk-linked" -> new LinkedBlockingQueue<>(capacity);
            case "jdk-synchronous" -> new SynchronousQueue<>();
            case "jdk-priority" -> new PriorityBlockingQueue<>();
            default -> throw new IllegalArgumentException(name);
        };
        RejectedExecutionHandler block = (task, executor) -> {
            try {
                queue.put(task);
            } catch (InterruptedException error) {
                throw new RejectedExecutionException(error);
            }
        };
        var executor = new ThreadPoolExecutor(workers, workers, 60, TimeUnit.SECONDS, queue, block);
        if (!load.equals("cold")) executor.prestartAllCoreThreads();
        pool = executor;
    }

    void stop() throws InterruptedException {
        pool.shutdown();
        if (!pool.awaitTermination(30, TimeUnit.SECONDS)) throw new IllegalStateException("the pool hung");
        TALLIES.clear();
    }

    String measure(long length) throws Exception {
        return switch (load) {
            case "flood" -> flood(length);
            case "join" -> join(length);
            case "burst", "cold" -> bursts(length);
            case "paced" -> paced(length);
            case "tree" -> trees(length);
            case "forks" -> forks(length);
            case "pending" -> timers(size);
            default -> throw new IllegalArgumentException(load);
        };
    }

    /** Already a ForkJoinTask, which spares ForkJoinPool a wrapper. */
    final class Job extends ForkJoinTask<Job> implements Runnable, Callable<Job>, Comparable<Job> {
        final int id, depth, priority;

        Job(int id, int depth) {
            this.id = id;
            this.depth = depth;
            int scrambled = id * 0x9E3779B1;
            priority = distinct ? scrambled : (scrambled >>> 16) % 5;
        }

        @Override public void run() {
            AtomicLongArray tally = TALLY.get();
            if (steps > 0) tally.setPlain(CHAIN, spin(tally.getPlain(CHAIN), steps));
            if (sleepMillis > 0) sleepUntil(System.nanoTime() + sleepMillis * 1_000_000L);
            for (int child = 0; depth > 0 && child < 2; child++) pool.execute(new Job(child, depth - 1));
            if (stamps != null) stamps[id * PAD] = System.nanoTime();
            tally.setRelease(COUNT, tally.getPlain(COUNT) + 1);
        }

        @Override public Job call() { run(); return this; }
        @Override protected boolean exec() { run(); return true; }
        @Override public Job getRawResult() { return this; }
        @Override protected void setRawResult(Job result) {}

        @Override public int compareTo(Job other) {
            return priority != other.priority ? Integer.compare(other.priority, priority) : id - other.id;
        }
    }

    Future<Job> submit(Job job) {
        return pool instanceof ForkJoinPool forkJoin
            ? forkJoin.submit((ForkJoinTask<Job>) job)
            : pool.submit((Callable<Job>) job);
    }

    String flood(long length) throws Exception {
        long before = completed();
        var tasks = new AtomicLong();
        int chunk = Math.max(1, Math.min(CHUNK, SHARED_CHUNK / producers));
        long start = produce(length, (producer, deadline) -> {
            int first = producer << 28, next = first;
            for (; next == first || System.nanoTime() < deadline; next += chunk) executeAll(next, chunk);
            tasks.addAndGet(next - first);
        });
        awaitCompleted(before + tasks.get(), PROMPTLY);
        return cost(start, tasks.get());
    }

    void executeAll(int first, int count) {
        for (int i = 0; i < count; i++) pool.execute(new Job(first + i, 0));
    }

    String join(long length) throws Exception {
        var batches = new long[producers][];
        long start = produce(length, (producer, deadline) -> {
            var nanos = LongStream.builder();
            long last = System.nanoTime();
            do {
                if (joinAll() != (long) size * (size - 1) / 2) throw new IllegalStateException("a result is wrong");
                long end = System.nanoTime();
                nanos.add(end - last);
                last = end;
            } while (last < deadline);
            batches[producer] = nanos.build().toArray();
        });
        String cost = cost(start, Arrays.stream(batches).mapToLong(nanos -> nanos.length).sum() * size);
        return cost + ";us at p99.9=" + micros(Arrays.stream(batches).flatMapToLong(Arrays::stream).toArray(), 0.999);
    }

    long joinAll() throws Exception {
        var handles = new ArrayList<Future<Job>>(size);
        for (int id = 0; id < size; id++) handles.add(submit(new Job(id, 0)));
        long sum = 0;
        for (var handle : handles) sum += handle.get().id;
        return sum;
    }

    String bursts(long length) throws Exception {
        boolean cold = load.equals("cold");
        stamps = new long[size * PAD];
        var nanos = LongStream.builder();
        long deadline = System.nanoTime() + length;
        do {
            if (cold) stop();
            LockSupport.parkNanos(SETTLE);
            long total = completed() + size, start = System.nanoTime(), end = start;
            if (cold) start();
            executeAll(0, size);
            awaitCompleted(total, AT_LEISURE);
            for (int id = 0; id < size; id++) end = Math.max(end, stamps[id * PAD]);
            nanos.add(end - start);
        } while (System.nanoTime() < deadline);
        return "us/burst=" + micros(nanos.build().toArray(), 0.5);
    }

    String paced(long length) {
        long gap = 1_000_000_000 / size;
        int tasks = (int) Math.max(1, length / gap);
        stamps = new long[tasks * PAD];
        long[] calls = new long[tasks], sinceCall = new long[tasks], sinceDue = new long[tasks];
        long total = completed() + tasks, cpuBefore = cpuTime(), start = System.nanoTime();
        for (int id = 0; id < tasks; id++) {
            sleepUntil(start + (id + 1) * gap);
            calls[id] = System.nanoTime();
            pool.execute(new Job(id, 0));
        }
        awaitCompleted(total, AT_LEISURE);
        double cpu = (cpuTime() - cpuBefore) / 1e3;
        for (int id = 0; id < tasks; id++) {
            sinceCall[id] = stamps[id * PAD] - calls[id];
            sinceDue[id] = stamps[id * PAD] - (start + (id + 1) * gap);
        }
        return "CPU us/task=" + cpu / tasks + ";us to start=" + micros(sinceCall, 0.5)
            + ";us at p99.9=" + micros(sinceDue, 0.999);
    }

    String trees(long length) {
        long before = completed(), start = System.nanoTime(), tasks = 0;
        do {
            pool.execute(new Job(0, size));
            tasks += (2L << size) - 1;
            awaitCompleted(before + tasks, 5 * PROMPTLY);
        } while (System.nanoTime() < start + length);
        return cost(start, tasks);
    }

    String forks(long length) {
        long start = System.nanoTime(), tasks = 0;
        do {
            var root = new Fork(size);
            ((ForkJoinPool) pool).submit(root).join();
            if (root.leaves != 1L << size) throw new IllegalStateException("a result is wrong");
            tasks += (1L << size) - 1;
        } while (System.nanoTime() < start + length);
        return cost(start, tasks);
    }

    static final class Fork extends RecursiveAction {
        final int depth;
        long leaves;

        Fork(int depth) { this.depth = depth; }

        @Override protected void compute() { leaves = leaves(depth); }

        static long leaves(int depth) {
            if (depth == 0) return 1;
            AtomicLongArray tally = TALLY.get();
            tally.setRelease(COUNT, tally.getPlain(COUNT) + 1);
            var left = new Fork(depth - 1);
            left.fork();
            long right = leaves(depth - 1);
            left.join();
            return left.leaves + right;
        }
    }

    String timers(int pending) {
        var scheduler = (ScheduledExecutorService) pool;
        stamps = null;
        var waiting = scheduleFar(0, pending);

        stamps = new long[FIRING * PAD];
        long total = completed() + FIRING, first = System.nanoTime() + 10 * SETTLE;
        for (int id = 0; id < FIRING; id++) {
            scheduler.schedule((Callable<Job>) new Job(id, 0), first + id * FIRING_GAP - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
        awaitCompleted(total, 50 * AT_LEISURE);
        long[] late = new long[FIRING];
        Arrays.setAll(late, id -> stamps[id * PAD] - (first + id * FIRING_GAP));

        long start = System.nanoTime();
        for (int id = pending; id < 2 * pending; id += IN_FLIGHT) {
            for (var handle : scheduleFar(id, IN_FLIGHT)) handle.cancel(false);
        }
        double each = (double) (System.nanoTime() - start) / pending;
        for (var handle : waiting) handle.cancel(false);
        return "ns to schedule and cancel=" + each + ";us late at p99=" + micros(late, 0.99);
    }

    ScheduledFuture<?>[] scheduleFar(int first, int count) {
        var handles = new ScheduledFuture<?>[count];
        for (int id = first; id < first + count; id++) {
            long far = 3_600_000 + Integer.remainderUnsigned(id * 0x9E3779B1, 3_600_000);
            handles[id - first] = ((ScheduledExecutorService) pool).schedule((Callable<Job>) new Job(id, 0), far, TimeUnit.MILLISECONDS);
        }
        return handles;
    }

    interface Producer {
        void run(int index, long deadline) throws Exception;
    }

    /** Runs the producers to their end, and returns when they began. */
    long produce(long length, Producer producer) throws InterruptedException {
        var start = new AtomicLong();
        var ready = new CyclicBarrier(producers, () -> start.set(System.nanoTime()));
        var threads = new Thread[producers];
        Arrays.setAll(threads, index -> new Thread(() -> {
            try {
                ready.await();
                producer.run(index, start.get() + length);
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }));
        for (var thread : threads) thread.start();
        for (var thread : threads) thread.join();
        return start.get();
    }

    static long spin(long x, int steps) {
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x;
    }

    static long completed() {
        long sum = 0;
        for (var tally : TALLIES) sum += tally.getAcquire(COUNT);
        return sum;
    }

    static void awaitCompleted(long total, long interval) {
        for (long limit = System.nanoTime() + HANG; completed() < total; LockSupport.parkNanos(interval)) {
            if (System.nanoTime() > limit) throw new IllegalStateException("the trial hung");
        }
    }

    static void sleepUntil(long deadline) {
        for (long left; (left = deadline - System.nanoTime()) > 0; ) LockSupport.parkNanos(left);
    }

    /** Leaves out the compiler and the collector. The process's own clock is too coarse. */
    static long cpuTime() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        return Arrays.stream(threads.getAllThreadIds()).map(threads::getThreadCpuTime).sum();
    }

    static String cost(long start, long tasks) {
        double nanos = (double) (System.nanoTime() - start) / tasks;
        return "ns/task=" + nanos;
    }

    static double micros(long[] nanos, double share) {
        Arrays.sort(nanos);
        return nanos[(int) Math.ceil(share * nanos.length) - 1] / 1e3;
    }
}
