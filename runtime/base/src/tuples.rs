//! Implementing a trait for tuples.

/// Invokes `$implement!(A 0, B 1, …)` for every length up to 16.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::for_each_tuple!(
            @ $implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15
        );
    };
    (@ $implement:ident [$($done:ident $at:tt)*]) => {
        $implement!($($done $at),*);
    };
    (@ $implement:ident [$($done:ident $at:tt)*] $next:ident $next_at:tt $($rest:tt)*) => {
        $implement!($($done $at),*);
        $crate::for_each_tuple!(@ $implement [$($done $at)* $next $next_at] $($rest)*);
    };
}
