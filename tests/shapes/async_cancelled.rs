//! What a cancelled call drops is dropped inside its region, whichever way it was marked.
// within: owner Slow::drop 2
// within: outer owner 1
// within: outer Slow::drop 1
// within: Store::load Slow::drop 1
// within: wrapped Slow::drop 1
// within: canceller owner 1
// within: canceller Slow::drop 1
// expect: owner 2
// expect: unpolled 0
use probe::region;
use std::future::pending;
use std::task::{Context, Waker};

struct Slow;

impl Drop for Slow {
    #[region]
    fn drop(&mut self) {}
}

#[region]
async fn owner() {
    let _slow = Slow;
    pending::<()>().await
}

#[region]
async fn outer(_argument: Slow) {
    owner().await
}

#[region]
async fn unpolled(_argument: Slow) {}

struct Store;

#[async_trait::async_trait]
trait Load {
    async fn load(&self);
}

#[region]
#[async_trait::async_trait]
impl Load for Store {
    async fn load(&self) {
        let _slow = Slow;
        pending::<()>().await
    }
}

fn poll_and_drop(future: impl Future) {
    assert!(Box::pin(future).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[region]
fn canceller() {
    poll_and_drop(owner());
    poll_and_drop(outer(Slow));
    poll_and_drop(Store.load());
    poll_and_drop(probe::future!("wrapped", async {
        let _slow = Slow;
        pending::<()>().await
    }));
    drop(unpolled(Slow));
}

fn main() {
    canceller()
}
