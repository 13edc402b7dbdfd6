//! Guards, and regions whose names are known only at run time.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::panic::Location;

use super::polled::{AsyncRegion, Polled};
use crate::catalog::{Description, Named, Site, kept};
use crate::control;
use crate::recorder::{self, InProgram};
use crate::sys::hint::seldom;

/// An open call of a region. Dropping the guard ends the call.
///
/// A guard that is leaked, dropped out of order or held across an `.await` is counted as a misuse in the report. Other
/// regions keep their right figures. It cannot leave its thread:
///
/// ```compile_fail,E0277
/// let guard = probe::Region::named("solve").register().enter();
/// std::thread::spawn(move || drop(guard));
/// ```
#[must_use = "the region ends when its guard is dropped; bind it, as in `let _guard = ...`"]
#[derive(Debug)]
pub struct Guard {
    /// Zero if the call is not recorded.
    token: u64,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Guard {
    #[doc(hidden)]
    pub const OFF: Self = Self::new(0);

    #[inline(always)]
    pub(crate) const fn new(token: u64) -> Self {
        Self { token, stays_on_its_thread: PhantomData }
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(token) = NonZeroU64::new(self.token) {
            seldom();
            if !recorder::ends_as_leaf(self.token) {
                recorder::exit::<InProgram>(token);
            }
        }
    }
}

/// A region whose name is known only at run time.
///
/// Registering takes a lock, so keep the handle. Entering costs what a marked function does.
///
/// ```
/// let kernel = String::from("gemm");
/// let region = probe::Region::named(&kernel).level(2).category("task").register();
/// for _ in 0..3 {
///     let _guard = region.enter();
/// }
/// assert_eq!(region, probe::Region::named("gemm").register());
/// ```
#[derive(Clone, Copy)]
pub struct Region {
    named: &'static Named,
}

/// A [`Region`] that is yet to be registered.
#[must_use = "call `register` to get the region"]
#[derive(Clone, Debug)]
pub struct RegionBuilder<Name, Category = &'static str> {
    name: Name,
    level: u8,
    category: Category,
    place: &'static Location<'static>,
}

static LEFT_OUT: Named = Named { scope: Site::BUILT_OUT, future: Site::BUILT_OUT };

impl Region {
    /// Starts to describe a region, at level 0 in the category `user`. The name is also its path.
    #[track_caller]
    pub fn named<Name: AsRef<str>>(name: Name) -> RegionBuilder<Name> {
        RegionBuilder { name, level: 0, category: "user", place: Location::caller() }
    }

    /// Begins a call, which lasts until the guard is dropped.
    #[inline(always)]
    pub fn enter(self) -> Guard {
        self.site().enter("")
    }

    /// Makes a call around a future, which is open while that is polled. It gives a service a row for each route.
    ///
    /// ```
    /// # async fn list_users() {}
    /// let route = probe::Region::named("GET /users").register();
    /// let response = route.around(list_users());
    /// ```
    #[inline(always)]
    pub fn around<F: IntoFuture>(self, future: F) -> Polled<F::IntoFuture> {
        AsyncRegion { site: &self.named.future, instance: recorder::NO_INSTANCE }.around(future.into_future())
    }

    #[inline(always)]
    pub(crate) fn site(self) -> &'static Site {
        &self.named.scope
    }
}

impl<Name: AsRef<str>, Category: AsRef<str>> RegionBuilder<Name, Category> {
    /// The region records when this is at most the run's level.
    pub fn level(self, level: u8) -> Self {
        Self { level, ..self }
    }

    /// A switch that is independent of the level.
    pub fn category<Other: AsRef<str>>(self, category: Other) -> RegionBuilder<Name, Other> {
        RegionBuilder { name: self.name, level: self.level, category, place: self.place }
    }

    /// The region's handle. The same name gives the same handle, with the level and the category of the first time.
    pub fn register(self) -> Region {
        let (name, category) = (self.name.as_ref(), self.category.as_ref());
        let (most, listed, others) = probe_macros::__build_selection!();
        let named = kept(self.level, category, most, listed, others).then(|| {
            control::with(|state| {
                let named = state.catalog.named_site(Description {
                    name,
                    cpp_path: None,
                    level: self.level,
                    category,
                    file: self.place.file(),
                    line: self.place.line(),
                })?;
                state.probe_of_site(&named.scope);
                Some(named)
            })?
        });
        Region { named: named.flatten().unwrap_or(&LEFT_OUT) }
    }
}

impl PartialEq for Region {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.named, other.named)
    }
}

impl Eq for Region {}

impl std::hash::Hash for Region {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.named, hasher);
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Region").field(&self.site().name().unwrap_or_default()).finish()
    }
}
