//! Sorts events by location, through a scratch file.
//!
//! A writer of libotf2 takes megabytes and an open file, and cannot be opened twice. A process may have thousands of
//! locations whose events are interleaved, so they wait here, and one writer is open at a time.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use prost::Message;

use crate::export::interrupt;

const MAX_BUFFERED_BYTES: usize = 16 << 20;

#[derive(Message)]
pub struct Event {
    #[prost(enumeration = "Kind", tag = "1")]
    pub kind: i32,
    #[prost(uint64, tag = "2")]
    pub time: u64,
    #[prost(uint32, tag = "3")]
    pub region: u32,
    #[prost(message, repeated, tag = "4")]
    pub attributes: Vec<Attribute>,
    #[prost(message, optional, tag = "5")]
    pub transfer: Option<Transfer>,
}

/// Those after the first two are MPI's, by their names in OTF2.
#[derive(Clone, Copy, Debug, prost::Enumeration)]
pub enum Kind {
    Enter = 0,
    Leave = 1,
    Send = 2,
    Isend = 3,
    IsendComplete = 4,
    IrecvRequest = 5,
    Recv = 6,
    Irecv = 7,
    Cancelled = 8,
    CollectiveBegin = 9,
    CollectiveEnd = 10,
}

/// Of an MPI event. Each kind uses some of it.
#[derive(Clone, Copy, Message)]
pub struct Transfer {
    #[prost(uint32, tag = "1")]
    pub peer: u32,
    #[prost(uint32, tag = "2")]
    pub communicator: u32,
    #[prost(uint32, tag = "3")]
    pub tag: u32,
    #[prost(uint64, tag = "4")]
    pub sent: u64,
    #[prost(uint64, tag = "5")]
    pub received: u64,
    #[prost(uint64, tag = "6")]
    pub request: u64,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint32, tag = "2")]
    pub r#type: u32,
    #[prost(uint64, tag = "3")]
    pub bits: u64,
}

/// The events of one location.
#[derive(Default)]
struct Queue {
    /// The offset and the length of each piece in the file.
    spilled: Vec<(u64, usize)>,
    buffered: Vec<u8>,
    latest_time: u64,
}

pub struct Spool {
    file: File,
    file_bytes: u64,
    buffered_bytes: usize,
    queues: Vec<Queue>,
}

impl Spool {
    pub fn new(directory: &Path) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(directory)?, file_bytes: 0, buffered_bytes: 0, queues: Vec::new() })
    }

    /// Queues count from zero.
    pub fn add_queue(&mut self) {
        self.queues.push(Queue::default());
    }

    /// An event is never before the last. The send of an MPI call comes after any regions inside it, as of a callback.
    pub fn push(&mut self, queue: usize, mut event: Event) -> Result<()> {
        let Queue { buffered, latest_time, .. } = &mut self.queues[queue];
        event.time = event.time.max(*latest_time);
        *latest_time = event.time;
        let before = buffered.len();
        event.encode_length_delimited(buffered)?;
        self.buffered_bytes += buffered.len() - before;
        if self.buffered_bytes > MAX_BUFFERED_BYTES { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        for queue in self.queues.iter_mut().filter(|queue| !queue.buffered.is_empty()) {
            let piece = std::mem::take(&mut queue.buffered);
            self.file.write_all_at(&piece, self.file_bytes)?;
            queue.spilled.push((self.file_bytes, piece.len()));
            self.file_bytes += piece.len() as u64;
        }
        self.buffered_bytes = 0;
        Ok(())
    }

    /// Visits a queue's events in order, and returns their number.
    pub fn replay(&self, queue: usize, mut visit: impl FnMut(Event) -> Result<()>) -> Result<u64> {
        let (queue, mut events, mut piece) = (&self.queues[queue], 0, Vec::new());
        let mut decode = |mut bytes: &[u8]| -> Result<()> {
            interrupt::check()?;
            while !bytes.is_empty() {
                visit(Event::decode_length_delimited(&mut bytes)?)?;
                events += 1;
            }
            Ok(())
        };
        for &(offset, length) in &queue.spilled {
            piece.resize(length, 0);
            self.file.read_exact_at(&mut piece, offset)?;
            decode(&piece)?;
        }
        decode(&queue.buffered)?;
        Ok(events)
    }

    pub fn clear(&mut self) -> Result<()> {
        (self.file_bytes, self.buffered_bytes, self.queues) = (0, 0, Vec::new());
        Ok(self.file.set_len(0)?)
    }
}
