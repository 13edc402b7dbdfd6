//! The packet that nearly all of a trace consists of. Without arguments it is encoded here, for speed.

use super::proto::{self, DebugAnnotation, TracePacket, TrackEvent};

/// Room for the longest packet. Below 128, every length in it is one byte.
pub const MAX_BYTES: usize = 80;

/// The beginning or the end of a slice, or an instant.
#[derive(Clone, Copy)]
pub struct Edge {
    pub r#type: i32,
    pub time: u64,
    pub track: u64,
    /// The interned name and category, which an end does not repeat.
    pub label: Option<(u64, u64)>,
}

impl Edge {
    /// The packet, but for its sequence id.
    pub fn with(self, debug_annotations: Vec<DebugAnnotation>) -> TracePacket {
        self.with_flows(debug_annotations, Vec::new())
    }

    /// An arrow joins the two slices that have a flow's id.
    pub fn with_flows(self, debug_annotations: Vec<DebugAnnotation>, flow_ids: Vec<u64>) -> TracePacket {
        let (name_iid, category_iids) = self.label.unzip();
        let event = TrackEvent {
            r#type: self.r#type,
            track_uuid: self.track,
            name_iid,
            category_iids,
            debug_annotations,
            flow_ids,
        };
        let sequence_flags = proto::SEQ_NEEDS_INCREMENTAL_STATE;
        TracePacket { timestamp: Some(self.time), track_event: Some(event), sequence_flags, ..Default::default() }
    }

    /// The bytes of a [`proto::Trace`] with this packet and no arguments. The numbers are the tags in [`proto`].
    #[inline]
    pub fn encode(self, sequence_id: u32, bytes: &mut [u8; MAX_BYTES]) -> &[u8] {
        let mut out = Fields { bytes, length: 0 };
        out.message(1, |packet| {
            packet.number(8, self.time);
            packet.number(10, sequence_id.into());
            packet.message(11, |event| {
                self.label.inspect(|&(_, category)| event.number(3, category));
                event.number(9, self.r#type as u64);
                self.label.inspect(|&(name, _)| event.number(10, name));
                event.number(11, self.track);
            });
            packet.number(13, proto::SEQ_NEEDS_INCREMENTAL_STATE.into());
        });
        &out.bytes[..out.length]
    }
}

/// Protocol buffer fields with tags below 16.
struct Fields<'a> {
    bytes: &'a mut [u8; MAX_BYTES],
    length: usize,
}

impl Fields<'_> {
    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn number(&mut self, tag: u8, mut value: u64) {
        self.push(tag << 3);
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline(always)]
    fn message(&mut self, tag: u8, fields: impl FnOnce(&mut Self)) {
        const LENGTH_DELIMITED: u8 = 2;
        self.push(tag << 3 | LENGTH_DELIMITED);
        self.push(0);
        let start = self.length;
        fields(self);
        self.bytes[start - 1] = (self.length - start) as u8;
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn it_gives_the_bytes_that_prost_does() {
        for number in (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit]).chain([0]) {
            for (r#type, label) in
                [(proto::TYPE_SLICE_BEGIN, Some((number, number / 2))), (proto::TYPE_SLICE_END, None)]
            {
                let edge = Edge { r#type, time: number, track: number ^ 1, label };
                let packet = TracePacket { trusted_packet_sequence_id: number as u32, ..edge.with(Vec::new()) };
                assert_eq!(edge.encode(number as u32, &mut [0; MAX_BYTES]), proto::Trace { packet }.encode_to_vec());
            }
        }
    }
}
