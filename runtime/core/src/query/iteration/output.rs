//! What a parallel loop can write to.

/// Something that [`Query::par_for_each_with`](crate::query::Query::par_for_each_with) can write to in order: `&mut Commands`,
/// `&mut EventWriter`, `&mut Vec`, or a tuple of them.
///
/// How many parts a loop asks for depends on the machine, so joining must give the same result however the entities
/// were divided. For sums of floats, use [`Query::par_fold`](crate::query::Query::par_fold).
pub trait ParallelOutput {
    /// The output of one part of the loop, which one thread fills.
    type Part: Send;

    /// An empty part.
    fn fork(&mut self) -> Self::Part;

    /// Appends a part's output. Parts are joined in the query's order.
    fn join(&mut self, part: Self::Part);
}

impl<T: Send> ParallelOutput for &mut Vec<T> {
    type Part = Vec<T>;

    fn fork(&mut self) -> Vec<T> {
        Vec::new()
    }

    fn join(&mut self, mut part: Vec<T>) {
        self.append(&mut part);
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no members")]
        impl<$($member: ParallelOutput),*> ParallelOutput for ($($member,)*) {
            type Part = ($($member::Part,)*);

            fn fork(&mut self) -> Self::Part {
                ($(self.$at.fork(),)*)
            }

            fn join(&mut self, part: Self::Part) {
                $(self.$at.join(part.$at);)*
            }
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);
