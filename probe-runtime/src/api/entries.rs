//! What generated code calls on a site.

use super::polled::AsyncRegion;
use super::region::Guard;
use crate::catalog::{Detail, Site};
use crate::recorder::{self, InProgram};
use crate::sys::hint::seldom;

impl Site {
    /// `instance` names a closure inside the function, which tells a generic function's instantiations apart.
    #[inline(always)]
    pub fn enter(&'static self, instance: &'static str) -> Guard {
        if self.is_off() {
            return Guard::OFF;
        }
        // Out of the way of the function's own code, which then keeps its registers.
        seldom();
        Guard::new(recorder::enter::<InProgram>(self, instance))
    }

    #[inline(always)]
    pub fn async_region(&'static self, instance: &'static str) -> AsyncRegion {
        AsyncRegion { site: self, instance }
    }

    /// For an enum's site: switches to the variant with this index, or to none if there is no such variant.
    #[inline(always)]
    pub fn switch_phase(&'static self, index: usize) {
        if !self.is_off() {
            recorder::switch_phase::<InProgram>(self, index);
        }
    }

    /// For an enum's site, which itself stays on once it has been.
    #[inline]
    pub fn any_phase_is_on(&'static self) -> bool {
        recorder::is_on(self) && matches!(self.detail(), Detail::Phases(phases) if !phases.iter().all(Self::is_off))
    }
}
