//! Stands in for a database: it takes few queries at once, and answers each after a delay.

use std::time::Duration;

use probe::region;
use tokio::sync::Semaphore;
use tokio::time::sleep;

const QUERIES_AT_ONCE: usize = 4;
const DELAY: Duration = Duration::from_millis(2);
/// Keys that this divides are never answered, so that some requests time out.
const STUCK_KEYS: u32 = 48;

pub struct Store {
    turns: Semaphore,
}

impl Store {
    pub fn new() -> Self {
        Self { turns: Semaphore::new(QUERIES_AT_ONCE) }
    }

    #[region(level = 1)]
    pub async fn fetch(&self, key: u32) -> String {
        if key.is_multiple_of(STUCK_KEYS) {
            std::future::pending::<()>().await;
        }
        let _turn = probe::future!("queue for the store", self.turns.acquire(), level = 2).await;
        sleep(DELAY).await;
        format!("record {key}")
    }
}
