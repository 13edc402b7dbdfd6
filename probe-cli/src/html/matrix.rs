//! Who sent how much to whom. In a large job, neighbouring ranks share a row and a column.

use probe_report::Profile;
use serde::Serialize;

const MOST_GROUPS: u32 = 48;

#[derive(Serialize)]
pub struct Matrix {
    ranks: u32,
    per_group: u32,
    /// By the sender's group, and then by the receiver's.
    messages: Vec<Vec<u64>>,
    bytes: Vec<Vec<u64>>,
}

impl Matrix {
    pub fn of(profile: &Profile) -> Option<Self> {
        let peers = &profile.mpi.as_ref()?.peers;
        let highest = peers.iter().map(|pair| pair.from.max(pair.to)).max()?;
        let ranks = highest.saturating_add(1).max(profile.ranks.size.unwrap_or(0));
        let per_group = ranks.div_ceil(MOST_GROUPS).next_power_of_two();
        let groups = (highest / per_group + 1).max(ranks.div_ceil(per_group)) as usize;
        let [mut messages, mut bytes] = [(); 2].map(|()| vec![vec![0u64; groups]; groups]);
        for pair in peers {
            let [from, to] = [pair.from, pair.to].map(|rank| (rank / per_group) as usize);
            messages[from][to] = messages[from][to].saturating_add(pair.messages);
            bytes[from][to] = bytes[from][to].saturating_add(pair.bytes);
        }
        Some(Self { ranks, per_group, messages, bytes })
    }
}
