/// Declares a `u32` id that indexes vectors and slices.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub u32);

        $crate::coverage::id!(@index $name, Vec<T>);
        $crate::coverage::id!(@index $name, [T]);
    };
    (@index $name:ident, $items:ty) => {
        impl<T> std::ops::Index<$name> for $items {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $items {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    };
}

pub(crate) use id;
