//! Calls the C library's functions as C would, beside Rust probes. The argument names the scenario.

use std::ffi::{CStr, c_char, c_int};
use std::hint::black_box;
use std::ptr::{null, null_mut};

use probe_c::api;
use probe_c::drhook::entry::{Dr_Hook, drhook_abort, drhook_lhook, drhook_set_abort};

fn hook(name: &[u8], option: c_int, mut handle: f64, size: c_int) -> f64 {
    // SAFETY: the name has this length, which is not zero.
    unsafe {
        Dr_Hook(name.as_ptr().cast(), option, &mut handle, c"src/model.c".as_ptr(), size, name.len() as c_int, 0)
    };
    handle
}

fn enter(name: &[u8]) -> f64 {
    hook(name, 0, 0.0, 0)
}

fn leave(name: &[u8], handle: f64) {
    hook(name, 1, handle, 0);
}

fn call(name: &[u8]) {
    leave(name, enter(name));
}

fn names() {
    for name in [&b"padded"[..], b"  padded    ", b"padded\0rest", b"    ", b"caf\xe9", b"caf\xe8", &[b'x'; 100_000]] {
        call(name);
    }
    let mut buffer = *b"first ";
    for name in [b"first ", b"second", b"first "] {
        buffer.copy_from_slice(name);
        call(black_box(&buffer));
    }
    for (name, length) in [(null(), 0), (null(), 9), (c"string".as_ptr(), -1), (c"stringy".as_ptr(), 6)] {
        let mut handle = 0.0;
        // SAFETY: each name is null, a C string, or as long as is said.
        (0..2).for_each(|option| unsafe { Dr_Hook(name, option, &mut handle, null(), 0, length, 5) });
    }
}

fn sizes_and_threads() {
    let outer = enter(b"outer");
    let work = || [10, 0, -5, 20].into_iter().for_each(|size| _ = hook(b"work", 1, enter(b"work"), size));
    work();
    std::thread::spawn(work).join().unwrap();
    leave(b"outer", outer);
}

/// Runs `work` under DrHook's `outer`, Rust's `middle` and DrHook's `inner`, with the handles of the two.
#[probe::region(name = "first")]
fn nested(work: impl FnOnce(f64, f64)) {
    let outer = enter(b"outer");
    {
        probe::scope!("middle");
        let inner = enter(b"inner");
        work(outer, inner);
    }
    leave(b"outer", outer);
}

fn then_leave(work: impl FnOnce()) {
    nested(|_, inner| {
        work();
        leave(b"inner", inner);
    });
}

#[allow(unconditional_recursion, reason = "it is meant to overflow")]
fn overflow(depth: u64) -> u64 {
    black_box(overflow(black_box([depth; 512])[0] + 1))
}

extern "C" fn on_abort(_file: *const c_char, line: c_int, text: *const c_char) {
    // SAFETY: the handler is given a C string.
    println!("{line}: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
    std::process::exit(7);
}

extern "C" fn on_signal(_signal: c_int) {}

fn raise(signal: c_int) {
    // SAFETY: the call touches no memory.
    unsafe { libc::raise(signal) };
}

/// The thread never calls DrHook, so it keeps the small signal stack that Rust gives it.
fn on_a_rust_thread(work: fn()) {
    let marked = move || {
        probe::scope!("elsewhere");
        work();
    };
    std::thread::spawn(marked).join().unwrap();
}

fn probes() {
    // SAFETY: every text is null or a C string, and each handle goes to a function of its kind.
    unsafe {
        let region =
            |name: &CStr, level, category| api::probe_region_register(name.as_ptr(), level, category, null(), 1);
        for region in [region(c"coarse", 1, null()), region(c"fine", 300, null()), region(c"io", -1, c"task".as_ptr())]
        {
            api::probe_exit(api::probe_enter(region));
        }
        for amount in [40, 2] {
            api::probe_sum_add(api::probe_sum_register(c"bytes".as_ptr(), null(), 0, null()), amount);
        }
        api::probe_exit(api::probe_enter(None) + api::probe_enter_site(None));
        api::probe_sum_add(None, 1);
        api::probe_metadata(null(), null());
        assert_eq!([c"bytes".as_ptr(), null()].map(|name| api::probe_counter_read(name, null_mut())), [1, 0]);
    }
}

/// Under a budget most real tokens are addresses.
fn made_up_tokens() {
    // SAFETY: each text is null or a C string.
    let region = unsafe { api::probe_region_register(c"short".as_ptr(), 0, null(), null(), 1) };
    for call in 1..=100_000 {
        let token = api::probe_enter(region);
        if call > 90_000 {
            api::probe_exit(call * 64);
        }
        api::probe_exit(token);
    }
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "names" => names(),
        "sizes" => sizes_and_threads(),
        "probes" => probes(),
        "busy" => then_leave(|| (0..500_000).for_each(|_| call(b"tiny"))),
        "tokens" => made_up_tokens(),
        "nested" => then_leave(|| println!("{drhook_lhook:?}")),
        "wrong-handle" => nested(|outer, _| leave(b"outer", outer)),
        "stray-handle" => nested(|_, _| leave(b"outer", f64::from_bits(0x7ff0_0000_0000_0001))),
        "wrong-name" => nested(|_, inner| leave(b"other", inner)),
        "other-case" => nested(|_, inner| leave(b"INNER  ", inner)),
        "nothing-open" => leave(b"lonely", 0.0),
        "divide" => then_leave(|| println!("{}", black_box(1.0) / black_box(0.0))),
        "overflow" => then_leave(|| _ = overflow(0)),
        "terminate" => then_leave(|| raise(libc::SIGTERM)),
        "terminate-elsewhere" => then_leave(|| on_a_rust_thread(|| raise(libc::SIGTERM))),
        "fault-elsewhere" => then_leave(|| on_a_rust_thread(|| raise(libc::SIGSEGV))),
        "own-handler" => {
            // SAFETY: the handler does nothing.
            unsafe { libc::signal(libc::SIGTERM, on_signal as *const () as usize) };
            then_leave(|| raise(libc::SIGTERM));
        }
        "abort" => {
            // SAFETY: the handler has the type that is asked for.
            unsafe { drhook_set_abort(Some(on_abort)) };
            // SAFETY: both are C strings.
            then_leave(|| unsafe { drhook_abort(c"model.c".as_ptr(), 12, c"too hot".as_ptr()) });
        }
        other => panic!("there is no scenario {other}"),
    }
}
