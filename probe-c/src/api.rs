//! The functions of `probe.h`, which documents them.
//!
//! # Safety
//!
//! Every text is null or a C string, and every handle is null or came from the function that registers its kind.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "probe.h is the reference, and the one rule is above")]

use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use probe::__private::Site;
use probe::host::{self, Description};
use probe_format::Kind;
use probe_format::layout::header::flag;

use crate::loader::Address;
use crate::text::{self, Decoded, string, unpadded};
use crate::{cpp, drhook, guarded, mpi, openmp};

type Handle = Option<&'static Site>;
type Text = *const c_char;

/// `probe_site`: a region in the source, which is registered at its first call.
#[repr(C)]
pub struct SourceSite {
    region: AtomicPtr<Site>,
    name: Text,
    category: Text,
    file: Text,
    line: c_int,
    level: c_int,
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn owned(text: Text) -> String {
    // SAFETY: the caller's promise.
    Decoded(unpadded(unsafe { string(text) })).to_string()
}

/// # Safety
///
/// The texts are null or C strings.
unsafe fn register(
    [name, category, file]: [Text; 3],
    level: c_int,
    line: c_int,
    make: impl FnOnce(Description) -> Handle,
) -> Handle {
    drhook::keep_host_linked();
    guarded(|| {
        // SAFETY: the caller's promise.
        let (name, category, file) = unsafe { (string(name), owned(category), owned(file)) };
        make(Description {
            name: &Decoded(text::name(name)).to_string(),
            cpp_path: None,
            level: level.clamp(0, u8::MAX.into()) as u8,
            category: if category.is_empty() { "user" } else { &category },
            file: &file,
            line: line.max(0) as u32,
        })
    })?
}

fn region(description: Description) -> Handle {
    let (site, id) = host::region(description)?;
    openmp::follow_for(id);
    Some(site)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_region_register(
    name: Text,
    level: c_int,
    category: Text,
    file: Text,
    line: c_int,
) -> Handle {
    // SAFETY: the module's rule.
    unsafe { register([name, category, file], level, line, region) }
}

/// For the Fortran module alone, so `probe.h` does not have it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_fortran_region_register(
    name: Text,
    level: c_int,
    category: Text,
    file: Text,
    line: c_int,
) -> Handle {
    guarded(|| host::note_use(flag::FORTRAN));
    // SAFETY: the module's rule.
    unsafe { probe_region_register(name, level, category, file, line) }
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_enter(region: Handle) -> u64 {
    region.map_or(0, host::enter)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_enter_site(site: Option<&SourceSite>) -> u64 {
    // SAFETY: the module's rule.
    unsafe { enter_site(site, None) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_enter_cpp_function(site: Option<&SourceSite>, inner_type: Text) -> u64 {
    // SAFETY: the module's rule.
    unsafe { enter_site(site, Some(inner_type)) }
}

#[inline(always)]
unsafe fn enter_site(site: Option<&SourceSite>, inner_type: Option<Text>) -> u64 {
    let Some(site) = site else { return 0 };
    // SAFETY: the pointer starts as null, and is only ever set to a handle. The texts follow the module's rule.
    unsafe { site.region.load(Acquire).as_ref().or_else(|| register_site(site, inner_type)) }.map_or(0, host::enter)
}

/// Threads that come first together get the same handle.
#[cold]
unsafe fn register_site(site: &SourceSite, inner_type: Option<Text>) -> Handle {
    let make = |description: Description| {
        let offset = || Address::of(site).map_or(0, Address::offset);
        // SAFETY: the module's rule.
        let named = inner_type.map(|mangled| cpp::name_and_path(description.name, &unsafe { owned(mangled) }, offset));
        let named = named.as_ref().map(|(name, path)| Description { name, cpp_path: path.as_deref(), ..description });
        region(named.unwrap_or(description))
    };
    // SAFETY: the module's rule.
    let region = unsafe { register([site.name, site.category, site.file], site.level, site.line, make) }?;
    site.region.store(std::ptr::from_ref(region).cast_mut(), Release);
    Some(region)
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_exit(token: u64) {
    host::exit_any(token);
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_parent() -> probe::Parent {
    probe::parent()
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_adopt(parent: probe::Parent) -> u64 {
    host::adopt(parent)
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_mpi_init() {
    mpi::init();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_mpi_finish() {
    mpi::finish();
}

macro_rules! counter_registration {
    ($($function:ident: $kind:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $function(name: Text, meaning: Text, level: c_int, category: Text) -> Handle {
            // SAFETY: the module's rule.
            unsafe {
                register([name, category, std::ptr::null()], level, 0, |description| {
                    host::counter(Kind::$kind, description, &owned(meaning))
                })
            }
        }
    )*};
}

counter_registration! {
    probe_sum_register: Sum,
    probe_gauge_register: Gauge,
    probe_timer_register: Timer,
    probe_histogram_register: Histogram
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_sum_add(sum: Handle, amount: u64) {
    sum.inspect(|sum| host::add(sum, amount));
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_gauge_add(gauge: Handle, amount: i64) {
    gauge.inspect(|gauge| host::change_gauge(gauge, |value| value.wrapping_add(amount)));
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_gauge_set(gauge: Handle, value: i64) {
    gauge.inspect(|gauge| host::change_gauge(gauge, |_| value));
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_timer_start(timer: Handle) -> u64 {
    timer.map_or(0, host::start_timer)
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_timer_stop(timer: Handle, started: u64) {
    timer.inspect(|timer| host::stop_timer(timer, started));
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_histogram_record(histogram: Handle, value: u64) {
    histogram.inspect(|histogram| host::record(histogram, value));
}

/// # Safety
///
/// `name` is null or a C string.
unsafe fn counter_named(name: Text) -> Option<probe::Counter> {
    // SAFETY: the caller's promise.
    guarded(|| probe::counters().get(&unsafe { owned(name) }))?
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_counter_read(name: Text, value: *mut i64) -> c_int {
    // SAFETY: the module's rule.
    let Some(counter) = (unsafe { counter_named(name) }) else { return 0 };
    if !value.is_null() {
        // SAFETY: the header asks for null or a place to write to.
        unsafe { value.write(counter.read().try_into().unwrap_or(i64::MAX)) };
    }
    1
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_counter_attach(name: Text, attached: c_int) -> c_int {
    // SAFETY: the module's rule.
    let counter = unsafe { counter_named(name) };
    counter.map(if attached != 0 { probe::Counter::attach } else { probe::Counter::detach }).is_some().into()
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_set_level(level: c_int) {
    probe::set_level(level);
    guarded(openmp::follow);
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_pause() {
    probe::pause();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_resume() {
    probe::resume();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_reset() {
    probe::reset();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_step() {
    probe::step();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_flush() {
    probe::flush();
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_finish() {
    probe::finish();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn probe_metadata(key: Text, value: Text) {
    // SAFETY: the module's rule.
    guarded(|| unsafe { probe::metadata(owned(key), owned(value)) });
}

#[unsafe(no_mangle)]
pub extern "C" fn probe_print_stack() {
    drhook::print_stack(format_args!(""));
}
