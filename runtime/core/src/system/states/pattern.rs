//! Patterns that pick some of a state's values.

use super::current::State;

/// Some values of state `S`: one value, an array of them, or a function such as `|level: &Level| level.is_indoors()`.
///
/// `Marker` is inferred. The trait cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not pick values of a state",
    label = "not a state, an array of one, or a test of one",
    note = "a state is an enum with `#[derive(State, Clone, Default)]`"
)]
pub trait StatePattern<S: State, Marker>: sealed::Matches<S, Marker> {}

impl<P: sealed::Matches<S, Marker>, S: State, Marker> StatePattern<S, Marker> for P {}

mod sealed {
    use super::State;

    /// How a pattern is tested.
    pub trait Matches<S, Marker>: Clone + Send + Sync + 'static {
        fn matches(&self, value: &S) -> bool;
    }

    /// The marker of a single value.
    pub enum One {}
    /// The marker of an array of values.
    pub enum Several {}
    /// The marker of a function.
    pub enum Test {}

    impl<S: State> Matches<S, One> for S {
        #[inline]
        fn matches(&self, value: &S) -> bool {
            self.same(value)
        }
    }

    impl<S: State, const N: usize> Matches<S, Several> for [S; N] {
        #[inline]
        fn matches(&self, value: &S) -> bool {
            self.iter().any(|own| own.same(value))
        }
    }

    impl<S: State, F: Fn(&S) -> bool + Clone + Send + Sync + 'static> Matches<S, Test> for F {
        #[inline]
        fn matches(&self, value: &S) -> bool {
            self(value)
        }
    }
}
