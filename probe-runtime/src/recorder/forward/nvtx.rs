//! NVIDIA's NVTX, under the feature `nvtx`. Its calls do nothing unless a tool such as `nsys` runs the program.
//!
//! This uses the crate's `sys` layer: its `Domain` calls the program's allocator, in which a probe may sit.

#[cfg(feature = "nvtx")]
pub(super) use linked::load;

#[cfg(not(feature = "nvtx"))]
pub(super) fn load(_: &crate::memory::Arena) -> Result<Option<&'static dyn super::BackEnd>, &'static str> {
    Err("the program was built without it; build with the cargo feature `nvtx` of probe-runtime")
}

#[cfg(feature = "nvtx")]
mod linked {
    use nvtx::sys::{self, ColorType, DomainHandle, EventAttributes, MessageType, PayloadType, StringHandle};

    use crate::memory::Arena;
    use crate::recorder::forward::{BackEnd, Label, Target};

    /// A domain has its own stack of ranges, so ours need not nest with those that the program pushes itself.
    struct Domain(DomainHandle);

    struct Registered {
        domain: DomainHandle,
        name: StringHandle,
        colour: u32,
    }

    pub fn load(arena: &Arena) -> Result<Option<&'static dyn BackEnd>, &'static str> {
        Ok(arena.keep(Domain(sys::domain_create_ascii(c"probe"))).map(|domain| domain as _))
    }

    /// The same in every run and on every rank. It is opaque, and light enough for black text.
    fn colour(name: &[u8]) -> u32 {
        let hash = name.iter().fold(0u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let [red, green, blue, ..] = hash.to_be_bytes().map(|byte| 96 + byte % 160);
        u32::from_be_bytes([u8::MAX, red, green, blue])
    }

    impl BackEnd for Domain {
        fn register(&'static self, label: &Label, arena: &Arena) -> Option<&'static dyn Target> {
            let name = sys::domain_register_string_ascii(self.0, label.name);
            Some(arena.keep(Registered { domain: self.0, name, colour: colour(label.name.to_bytes()) })?)
        }

        fn stop(&self, range: u64) {
            sys::domain_range_end(self.0, range);
        }
    }

    impl Registered {
        fn attributes(&self) -> EventAttributes {
            EventAttributes {
                version: sys::NVTX_VERSION as u16,
                size: sys::NVTX_EVENT_ATTRIBUTES_SIZE as u16,
                category: 0,
                colorType: ColorType::NVTX_COLOR_ARGB.into(),
                color: self.colour,
                payloadType: PayloadType::NVTX_PAYLOAD_UNKNOWN.into(),
                reserved0: 0,
                payload: sys::PayloadValue { ullValue: 0 },
                messageType: MessageType::NVTX_MESSAGE_TYPE_REGISTERED.into(),
                message: sys::MessageValue { registered: self.name.into() },
            }
        }
    }

    impl Target for Registered {
        fn push(&self) {
            sys::domain_range_push_ex(self.domain, &self.attributes());
        }

        fn pop(&self) {
            sys::domain_range_pop(self.domain);
        }

        fn mark(&self) {
            sys::domain_mark_ex(self.domain, &self.attributes());
        }

        fn start(&self) -> Option<u64> {
            Some(sys::domain_range_start_ex(self.domain, &self.attributes()))
        }
    }
}
