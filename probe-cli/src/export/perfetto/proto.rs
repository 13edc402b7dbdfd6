//! The parts of Perfetto's trace schema that the export uses. Names and tags are those of `perfetto_trace.proto`.
//!
//! A repeated field that never has more than one value here is declared optional, which is the same on the wire and
//! needs no allocation. What few packets have is boxed, to keep the others small.

use prost::{Message, Oneof};

pub const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
pub const SEQ_NEEDS_INCREMENTAL_STATE: u32 = 2;

pub const TYPE_SLICE_BEGIN: i32 = 1;
pub const TYPE_SLICE_END: i32 = 2;
pub const TYPE_INSTANT: i32 = 3;

/// Traces of one packet each, end to end, are a trace of all those packets.
#[derive(Message)]
pub struct Trace {
    #[prost(message, required, tag = "1")]
    pub packet: TracePacket,
}

#[derive(Message)]
pub struct TracePacket {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, required, tag = "10")]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    pub track_event: Option<TrackEvent>,
    #[prost(message, optional, boxed, tag = "12")]
    pub interned_data: Option<Box<InternedData>>,
    #[prost(uint32, tag = "13")]
    pub sequence_flags: u32,
    #[prost(message, optional, boxed, tag = "60")]
    pub track_descriptor: Option<Box<TrackDescriptor>>,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, optional, tag = "3")]
    pub category_iids: Option<u64>,
    #[prost(message, repeated, tag = "4")]
    pub debug_annotations: Vec<DebugAnnotation>,
    #[prost(int32, required, tag = "9")]
    pub r#type: i32,
    #[prost(uint64, optional, tag = "10")]
    pub name_iid: Option<u64>,
    #[prost(uint64, required, tag = "11")]
    pub track_uuid: u64,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub flow_ids: Vec<u64>,
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, optional, tag = "1")]
    pub event_categories: Option<Interned>,
    #[prost(message, optional, tag = "2")]
    pub event_names: Option<Interned>,
}

/// `EventCategory` and `EventName`.
#[derive(Message)]
pub struct Interned {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    #[prost(string, required, tag = "2")]
    pub name: String,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub uuid: u64,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = "5")]
    pub parent_uuid: Option<u64>,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(uint32, required, tag = "1")]
    pub pid: u32,
    #[prost(string, repeated, tag = "2")]
    pub cmdline: Vec<String>,
    #[prost(string, required, tag = "6")]
    pub process_name: String,
}

#[derive(Message)]
pub struct ThreadDescriptor {
    #[prost(uint32, required, tag = "1")]
    pub pid: u32,
    #[prost(uint32, required, tag = "2")]
    pub tid: u32,
    #[prost(string, required, tag = "5")]
    pub thread_name: String,
}

#[derive(Message)]
pub struct DebugAnnotation {
    #[prost(oneof = "Scalar", tags = "2, 3, 4, 5, 6")]
    pub value: Option<Scalar>,
    #[prost(string, optional, tag = "10")]
    pub name: Option<String>,
    #[prost(message, repeated, tag = "12")]
    pub array_values: Vec<DebugAnnotation>,
}

#[derive(Oneof)]
pub enum Scalar {
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(uint64, tag = "3")]
    Uint(u64),
    #[prost(int64, tag = "4")]
    Int(i64),
    #[prost(double, tag = "5")]
    Double(f64),
    #[prost(string, tag = "6")]
    String(String),
}
