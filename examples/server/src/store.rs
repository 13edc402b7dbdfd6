//! Stands in for a database's client library, which has spans of `tracing` and knows nothing of probe.

use std::time::Duration;

use tokio::time::sleep;
use tracing::instrument;

const ROUND_TRIP: Duration = Duration::from_millis(1);
const FULL_SCAN: Duration = Duration::from_millis(80);

pub struct Store {
    pub lacks_index: bool,
}

impl Store {
    #[instrument(skip(self))]
    pub async fn check_access(&self) {
        sleep(ROUND_TRIP).await;
    }

    #[instrument(skip(self))]
    pub async fn query(&self, id: u64) -> String {
        sleep(if self.lacks_index && id % 100 == 7 { FULL_SCAN } else { ROUND_TRIP }).await;
        format!("item {id}")
    }

    #[instrument(skip(self))]
    pub async fn save(&self) {
        sleep(ROUND_TRIP).await;
    }
}
