//! Tasks that tell what became of them.

use std::fmt;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Pending,
    Ran,
    Dropped,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pending => "has neither run nor been dropped",
            Self::Ran => "has run",
            Self::Dropped => "was dropped unrun",
        })
    }
}

pub(crate) struct Witness(Arc<OnceLock<Fate>>);

struct Token(Arc<OnceLock<Fate>>);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.get_or_init(|| Fate::Dropped);
    }
}

impl Witness {
    /// A closure, and its witness.
    pub(crate) fn new() -> (impl FnOnce() + Send, Self) {
        let fate = Arc::new(OnceLock::new());
        let token = Token(Arc::clone(&fate));
        (move || _ = token.0.set(Fate::Ran), Self(fate))
    }

    pub(crate) fn fate(&self) -> Fate {
        self.0.get().copied().unwrap_or(Fate::Pending)
    }

    pub(crate) fn wait(&self) -> Fate {
        *self.0.wait()
    }
}
