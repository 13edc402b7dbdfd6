//! Names that tell the threads of a rank apart, for tables that have no other id for them.

use std::collections::HashMap;

/// Each label in use on the present rank, with how many threads have asked for it.
#[derive(Default)]
pub struct Labels {
    rank: Option<u32>,
    claims: HashMap<String, u64>,
}

impl Labels {
    /// The name for its first thread, and `name#2`, `name#3` for later ones. Ranks must come one after another.
    pub fn claim(&mut self, rank: Option<u32>, mut label: String) -> String {
        if std::mem::replace(&mut self.rank, rank) != rank {
            self.claims.clear();
        }
        loop {
            let claims = self.claims.entry(label.clone()).or_default();
            *claims += 1;
            if *claims == 1 {
                return label;
            }
            label = format!("{label}#{claims}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Labels;

    #[test]
    fn a_suffix_never_takes_another_threads_name() {
        let mut labels = Labels::default();
        let claimed = ["a#2", "a", "a", "a", "a#3"].map(|name| labels.claim(None, name.into()));
        assert_eq!(claimed, ["a#2", "a", "a#2#2", "a#3", "a#3#2"]);
    }
}
