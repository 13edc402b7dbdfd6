//! `#[instrument]` logs the same with `#[region]` above it, below it, around it or absent.
// within: above::login work 1
// within: below::login work 1
// within: around::login work 1
// within: above::serve work 1
// within: below::serve work 1
// within: around::serve work 1
// within: above::parse work 1
// within: below::parse work 1
// within: around::parse work 1
// within: above::Store::load work 1
// within: below::Store::load work 1
// within: around::Store::load work 1
// named: with_instrument::above::login = async fn with_instrument::above::login(Login { user, .. }: Login)
// named: with_instrument::below::login = async fn with_instrument::below::login(Login { user, .. }: Login)
use std::sync::Mutex;
use tracing::span::{Attributes, Id, Record};

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl tracing::Subscriber for Logger {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool { true }
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut line = span.metadata().name().to_owned();
        span.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| line += &format!(" {field}={value:?}"));
        LOG.lock().unwrap().push(line);
        Id::from_u64(1)
    }
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            LOG.lock().unwrap().push(format!("{field}={value:?}"))
        });
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[derive(Debug)]
struct Login {
    user: &'static str,
    #[allow(dead_code)]
    password: &'static str,
}

struct App(u8);

#[async_trait::async_trait]
trait Load {
    async fn load(&self, key: u8, pair: (u8, u8)) -> u8;
}

#[probe::region]
fn work() {}

macro_rules! variant {
    ($name:ident, around: [$($around:tt)*], above: [$($above:tt)*], below: [$($below:tt)*]) => {
        $($around)*
        mod $name {
            use super::*;

            $($above)* #[tracing::instrument] $($below)*
            pub async fn login(Login { user, .. }: Login) {
                tokio::task::yield_now().await;
                work();
            }

            $($above)* #[tracing::instrument(skip(app), fields(twice = number * 2), ret, err)] $($below)*
            pub async fn serve((app, number): (App, u8), _spare: u8, mut tries: u8) -> Result<u8, String> {
                tokio::task::yield_now().await;
                work();
                tries += app.0;
                Err(format!("{number} after {tries}"))
            }

            $($above)* #[tracing::instrument(ret)] $($below)*
            pub fn parse(Login { user, .. }: Login) -> usize {
                work();
                user.len()
            }

            pub struct Store;

            #[async_trait::async_trait]
            impl Load for Store {
                $($above)* #[tracing::instrument(skip(self))] $($below)*
                async fn load(&self, key: u8, pair: (u8, u8)) -> u8 {
                    tokio::task::yield_now().await;
                    work();
                    key + pair.0
                }
            }
        }
    };
}
variant!(unmarked, around: [], above: [], below: []);
variant!(above, around: [], above: [#[probe::region]], below: []);
variant!(below, around: [], above: [], below: [#[probe::region]]);
variant!(around, around: [#[probe::region]], above: [], below: []);

macro_rules! log_of {
    ($name:ident) => {{
        let login = || Login { user: "guest", password: "not for logs" };
        $name::login(login()).await;
        $name::serve((App(1), 4), 0, 2).await.unwrap_err();
        $name::parse(login());
        $name::Store.load(1, (2, 3)).await;
        std::mem::take(&mut *LOG.lock().unwrap())
    }};
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    tracing::subscriber::set_global_default(Logger).unwrap();
    let expected = log_of!(unmarked);
    assert_eq!((expected[0].as_str(), expected.len()), ("login user=\"guest\"", 6));
    assert_eq!([log_of!(above), log_of!(below), log_of!(around)], [&expected[..]; 3]);
}
