//! Counts calls that were not ended in order, each at its node, so that a report can name the region.

use probe_format::layout::{header, misuse, pair};

use super::Recorder;
use super::node::Node;

impl Recorder {
    /// `cause` and `detail` are as [`misuse`] describes them.
    #[cold]
    pub(super) fn count_misuse(&self, node: &Node, cause: u32, detail: u32) {
        self.session.header[header::MISUSES].add_shared(1);
        let key = [cause, node.id, detail].map(|part| part as usize);
        let publish = || self.memory.pages.fixed(misuse::KIND, [pair(node.id, cause), detail.into()]);
        // Without memory for the block, the report still has the header's count.
        self.misuses.get_or(key, &self.memory.arena, publish).inspect(|words| words[misuse::COUNT].add(1));
    }
}
