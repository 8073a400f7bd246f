//! The observers' clock. A task takes three readings, which with `Instant` are most of its cost.

use std::sync::LazyLock;

use quanta::Clock;

/// The processor's counter where that is steady, and otherwise the system's clock. The first reading
/// calibrates it.
static CLOCK: LazyLock<(Clock, u64)> = LazyLock::new(|| {
    let clock = Clock::new();
    let origin = clock.raw();
    (clock, origin)
});

/// Nanoseconds since the first reading, and never 0.
#[inline]
pub(super) fn now() -> u64 {
    let (clock, origin) = &*CLOCK;
    clock.delta_as_nanos(*origin, clock.raw()) + 1
}
