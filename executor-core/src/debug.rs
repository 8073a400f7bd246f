//! `Debug` for the types that hold closures.

/// Implements `Debug` with the named figures and no others.
macro_rules! summarise {
    ($name:ident $(<$($parameter:tt),*>)?, |$it:pat_param| { $($field:ident: $value:expr),* }) => {
        impl $(<$($parameter),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let ($it, mut summary) = (self, f.debug_struct(stringify!($name)));
                summary $(.field(stringify!($field), &$value))* .finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use summarise;
