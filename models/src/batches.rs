//! Groups and maps against the workers that run their tasks.

use crate::support::{array, asleep, block_on, explore, fixed, race, settle};

/// The outcome is the order of the results. A blocking `next` waits where loom cannot see it.
#[test]
fn a_group_hears_of_every_result() {
    explore(1, [[0, 1], [1, 0]], || {
        let pool = asleep(fixed(array(2), 2));
        let mut group = pool.group();
        race();
        group.submit(|| ()).unwrap();
        group.submit(|| ()).unwrap();
        let order = [(); 2].map(|()| block_on(group.next_async()).unwrap().0);
        assert_eq!(settle(&pool).completed, 2);
        order
    });
}

/// The second task may have to wait for room, and is in flight when the map is dropped. The outcome
/// is the tasks that completed and that were cancelled.
#[test]
fn dropping_a_map_against_the_worker() {
    explore(1, [(1, 1), (2, 0)], || {
        let pool = asleep(fixed(array(1), 1));
        race();
        let first = pool.map(0.., |n| n).in_flight(2).next();
        assert_eq!(first.unwrap().unwrap(), 0);
        let stats = settle(&pool);
        (stats.completed, stats.cancelled)
    });
}
