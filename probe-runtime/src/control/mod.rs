//! A run from its start to its end: the variables, the heartbeat, pauses and resets, and the report at exit.

mod allowed;
mod decoders;
mod ending;
mod facts;
mod headroom;
mod heartbeat;
mod launcher;
mod settings;
mod start;
mod state;
mod steering;
mod supplied;
mod texts;

pub use decoders::decode_new_events;
pub use ending::{finish, flush};
pub use start::{start_if_asked, with};
pub use supplied::Host;
#[cfg(feature = "ranks")]
pub use {
    ending::{has_room_for_report, table_options},
    settings::Settings,
};
