//! A list that one thread at a time adds to, while others read it without the lock.

use std::sync::OnceLock;

use super::Arena;

struct Link<T: 'static> {
    item: T,
    next: OnceLock<&'static Link<T>>,
}

/// Oldest first. A copy of one that is not empty sees what is added later, but only the original may be added to.
pub struct Chain<T: 'static>(Option<[&'static Link<T>; 2]>);

impl<T> Clone for Chain<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Chain<T> {}

impl<T> Chain<T> {
    pub const EMPTY: Self = Self(None);

    pub fn push(&mut self, arena: &Arena, item: T) -> Option<&'static T> {
        let link = arena.keep(Link { item, next: OnceLock::new() })?;
        let [first, last] = self.0.unwrap_or([link; 2]);
        if self.0.replace([first, link]).is_some() {
            last.next.set(link).ok()?;
        }
        Some(&link.item)
    }

    pub fn iter(self) -> impl Iterator<Item = &'static T> + Clone {
        std::iter::successors(self.0.map(|[first, _]| first), |link| link.next.get().copied()).map(|link| &link.item)
    }
}
