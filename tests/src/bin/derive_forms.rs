//! Every form that the derives and `counters!` accept, each used a known number of times. It prints what only the
//! program can know as JSON. Being in the workspace, it also puts the generated code before Clippy.

#![forbid(unsafe_code)]

use serde_json::json;

const FINE: u8 = 3;
const NETWORK: &str = "network";
const SEND: &str = "send";
const SENDING: &str = "sending";

#[derive(probe::Event)]
struct Unit;

#[derive(probe::Event)]
struct Tuple(i8, #[event(sum)] f64);

#[derive(probe::Event)]
#[allow(non_camel_case_types, reason = "no keyword has a capital")]
struct r#loop {
    r#type: char,
    #[cfg(any())]
    absent: Vec<u8>,
    sizes: [u8; Self::SIZES],
}

impl r#loop {
    const SIZES: usize = 2;
}

#[derive(probe::Event)]
#[event(name = SEND, level = FINE - 1)]
#[event(category = NETWORK, outcome = Delivered)]
struct Sending {
    #[event(sum)]
    bytes: u64,
}

#[derive(probe::Outcome)]
struct Delivered {
    #[event(sum)]
    retries: u8,
}

#[derive(probe::Event)]
#[event(outcome = Reply<'_>)]
struct Request;

#[derive(probe::Outcome)]
enum Reply<'a> {
    NotFound,
    HTTPError(u16, &'a str),
    #[event(name = "200 OK")]
    Page {
        #[event(sum)]
        bytes: usize,
        format: &'static str,
    },
}

#[derive(probe::Event)]
#[event(outcome = Reply<'_>, decode = Self::describe)]
struct Fetch<'a> {
    host: &'a str,
    scheme: &'static str,
    mirrors: [Option<&'a str>; 2],
}

impl Fetch<'_> {
    fn describe(&self, reply: Option<&Reply>) -> String {
        let reply = match reply {
            Some(Reply::NotFound) => "nothing".to_owned(),
            Some(Reply::HTTPError(code, reason)) => format!("{code} {reason}"),
            Some(Reply::Page { bytes, format }) => format!("{bytes} bytes of {format}"),
            None => "no reply".to_owned(),
        };
        format!("{}://{} or {:?}: {reply}", self.scheme, self.host, self.mirrors)
    }
}

#[derive(probe::Event)]
#[event(outcome = Delivered, decode = decoders::without_outcome)]
struct Ping(String);

#[derive(probe::Event)]
#[event(outcome = Trailer)]
#[repr(C, packed)]
struct Header {
    tag: u8,
    #[event(sum)]
    length: u64,
}

#[derive(probe::Outcome)]
#[repr(Rust, packed(2))]
struct Trailer(u8, #[event(sum)] f64);

mod decoders {
    pub fn without_outcome(ping: &super::Ping) -> String {
        format!("ping {}", ping.0)
    }
}

#[derive(probe::Phase)]
#[phase(level = 1)]
#[phase(category = NETWORK)]
enum Link {
    #[phase(name = "dialling")]
    Connect = 7,
    #[phase(name = SENDING)]
    Transmit = 0,
    Close = 1,
}

probe::counters! {
    ///   Bytes handed
    /// to the network.
    ///
    /// Headers count.
    static BYTES: Sum;
    #[cfg(any())]
    static BYTES: Gauge;
}

probe::counters! {
    /**
     * Jobs that
     * wait.
     */
    #[counter(level = FINE)]
    #[counter(category = "task")]
    pub(crate) static DEPTH: Gauge;
    #[doc = concat!("Built by ", "a macro.")]
    static SIZES: probe::Histogram
}

fn events() {
    Unit.emit();
    Tuple(-1, 0.5).emit();
    drop(Tuple(2, 1.25).begin());
    r#loop { r#type: 'é', sizes: [1, 2] }.emit();
    Sending { bytes: 10 }.begin().end(Delivered { retries: 2 });
    drop(Sending { bytes: 5 }.begin_detached());

    let reason = String::from("teapot");
    let replies = || [Reply::NotFound, Reply::HTTPError(418, &reason), Reply::Page { bytes: 9, format: "html" }];
    replies().into_iter().for_each(|reply| Request.begin().end(reply));
    let fetch = Fetch { host: &reason, scheme: "https", mirrors: [None, Some("b")] };
    replies().into_iter().for_each(|reply| fetch.begin().end(reply));
    drop(fetch.begin());
    Ping("n1".to_owned()).begin().end(Delivered { retries: 0 });
    Header { tag: 1, length: 9 }.begin().end(Trailer(2, 0.5));
}

fn phases() {
    for phase in &[Link::Connect, Link::Transmit, Link::Close, Link::Transmit, Link::Close, Link::Transmit] {
        phase.switch();
    }
    Link::stop();
}

fn counters() {
    probe::counters!(
        static LOCAL: Sum;
    );
    probe::counters!(
        static WAITING: Timer;
    );
    BYTES.add(40);
    DEPTH.add(3);
    SIZES.record(100);
    LOCAL.add(2);
    drop(WAITING.start());
}

fn main() {
    events();
    phases();
    counters();
    let catalog = probe::catalog();
    let describe = |name| probe::counters().get(name).map(|counter| (counter.kind().as_str(), counter.description()));
    let said = json!({
        "catalog": Vec::from_iter(catalog.iter().map(|e| json!([e.name, e.level, e.category, e.file, e.line]))),
        "counters": (["BYTES", "DEPTH", "SIZES", "WAITING"].map(describe)),
        "enabled": [Unit::enabled(), Link::enabled(), Sending::enabled()],
    });
    println!("{said}");
}
