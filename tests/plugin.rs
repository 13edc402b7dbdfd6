//! A shared library with its own copy of the runtime.

/// Calls back into its host from inside a region.
#[probe::region]
#[unsafe(no_mangle)]
pub extern "C" fn in_plugin(host: extern "C" fn()) {
    host();
}
