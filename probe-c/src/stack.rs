//! Prints a thread's open regions, without allocating or locking, so that a signal handler may.

use std::fmt::{self, Write};

use probe::host;
use probe_report::profile::OpenCall;

use crate::drhook::Call;
use crate::text::Shown;

/// So many of the outermost and of the innermost calls are shown. Runaway recursion has a million.
const SHOWN_AT_EACH_END: usize = 50;

/// Takes a call's name, file and line.
type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8], u32);

/// Gathers text into few writes, so that threads and ranks seldom interleave.
struct Stderr {
    buffer: [u8; 2048],
    length: usize,
}

impl Stderr {
    fn flush(&mut self) {
        host::write_stderr(&self.buffer[..std::mem::take(&mut self.length)]);
    }
}

impl Write for Stderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for &byte in text.as_bytes() {
            if self.length == self.buffer.len() {
                self.flush();
            }
            self.buffer[self.length] = byte;
            self.length += 1;
        }
        Ok(())
    }
}

/// The recorder knows the calls of all languages, and `hooks` also has those of DrHook that it does not record.
fn each_call(mut hooks: &[Call], visit: Visit) {
    host::each_open_call(|id, name, file, line| {
        let next = hooks.iter().position(|call| call.token != 0).filter(|&at| hooks[at].region.id == id);
        let Some(at) = next else { return visit(name.as_bytes(), file.as_bytes(), line) };
        hooks[..=at].iter().for_each(|call| visit(&call.region.name, &call.region.file, 0));
        hooks = &hooks[at + 1..];
    });
    hooks.iter().for_each(|call| visit(&call.region.name, &call.region.file, 0));
}

/// Prints the heading, and under it the open regions, outermost first.
pub fn print(heading: fmt::Arguments, hooks: &[Call]) {
    print_list(heading, &|visit| each_call(hooks, visit));
}

/// The same for the thread that DrHook knows by this number.
pub fn print_of_other(number: u32, calls: &[OpenCall]) {
    print_list(format_args!("probe: the calls of thread {number}\n"), &|visit| {
        calls.iter().for_each(|call| visit(call.probe.name.as_bytes(), call.probe.file.as_bytes(), call.probe.line));
    });
}

fn print_list(heading: fmt::Arguments, each_call: &dyn Fn(Visit)) {
    let mut count = 0;
    each_call(&mut |_, _, _| count += 1);
    let mut out = Stderr { buffer: [0; _], length: 0 };
    let list = if count == 0 { "no region is open on this thread" } else { "open regions, outermost first:" };
    let _ = writeln!(out, "{heading}probe: {list}");
    let hidden = SHOWN_AT_EACH_END..usize::saturating_sub(count, SHOWN_AT_EACH_END);
    let mut depth = 0;
    each_call(&mut |name, file, line| {
        let _ = match (Shown(name), file, line) {
            _ if hidden.contains(&depth) && depth > hidden.start => Ok(()),
            _ if hidden.contains(&depth) => writeln!(out, "     ({} more)", hidden.len()),
            (name, [], _) => writeln!(out, "{depth:>3}: {name}"),
            (name, _, 0) => writeln!(out, "{depth:>3}: {name} at {}", Shown(file)),
            (name, _, _) => writeln!(out, "{depth:>3}: {name} at {}:{line}", Shown(file)),
        };
        depth += 1;
    });
    out.flush();
}
