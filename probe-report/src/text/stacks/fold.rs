//! Finds the recursion in a stack.

/// The most calls in one round of a cycle.
const LONGEST_PERIOD: usize = 32;
/// Fewer rounds are easier to read as they are.
const LEAST_ROUNDS: usize = 3;

/// `rounds` times the same `period` calls. A call that is in no cycle is one round of one.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: usize,
    pub period: usize,
    pub rounds: usize,
}

impl Stretch {
    pub fn end(&self) -> usize {
        self.start + self.period * self.rounds
    }
}

/// Stretches that cover `calls`, in time linear in their number.
pub fn fold<T: PartialEq>(calls: &[T]) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut start = 0;
    while start < calls.len() {
        let rest = &calls[start..];
        let cycle = |period| {
            let rounds = rest.chunks_exact(period).take_while(|round| *round == &rest[..period]).count();
            (rounds >= LEAST_ROUNDS).then_some(Stretch { start, period, rounds })
        };
        // Among equals the last wins, which is the shortest period.
        let longest = (1..=LONGEST_PERIOD).rev().filter_map(cycle).max_by_key(Stretch::end);
        let stretch = longest.unwrap_or(Stretch { start, period: 1, rounds: 1 });
        start = stretch.end();
        stretches.push(stretch);
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(calls: &str) -> String {
        let spell = |Stretch { start, period, rounds }| match rounds {
            1 => calls[start..start + period].to_owned(),
            _ => format!("({}){rounds}", &calls[start..start + period]),
        };
        fold(calls.as_bytes()).into_iter().map(spell).collect()
    }

    #[test]
    fn cycles_fold_to_their_shortest_round() {
        assert_eq!(folded(""), "");
        assert_eq!(folded("maabab"), "maabab");
        assert_eq!(folded(&format!("m{}w", "a".repeat(100_000))), "m(a)100000w");
        assert_eq!(folded(&format!("m{}aw", "abc".repeat(40))), "m(abc)40aw");
        assert_eq!(folded(&format!("{}{}", "aaab".repeat(5), "cd".repeat(6))), "(aaab)5(cd)6");
    }
}
