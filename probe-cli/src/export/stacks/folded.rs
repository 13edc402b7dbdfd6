//! Folded stacks, as flame graph tools read them: `outer;inner 1500`, with the self time in nanoseconds.

use anyhow::Result;
use probe_format::characters::escape;

use super::{CallTree, Weight};
use crate::export::Output;

pub fn write(tree: &CallTree, weight: Weight, output: &mut Output) -> Result<()> {
    let names: Vec<_> = tree.frames.iter().map(|probe| frame(&probe.name)).collect();
    for stack in tree.stacks.iter().filter(|stack| stack.nanos(weight) > 0) {
        let mut frames: Vec<_> = tree.frames_of(stack).map(|frame| names[frame].as_str()).collect();
        frames.reverse();
        output.write(format!("{} {}\n", frames.join(";"), stack.nanos(weight)).as_bytes())?;
    }
    Ok(())
}

/// The format has no escapes, so a character that means something in it gives way to one that looks the same.
fn frame(name: &str) -> String {
    let mut name = escape(name).replace(';', "；");
    // It would begin a comment.
    if name.trim_start().starts_with('#') {
        name = name.replacen('#', "＃", 1);
    }
    // A last word that is a number would be read as the first count of a differential graph.
    let is_number = |word: &str| word.chars().all(|character| character.is_ascii_digit() || character == '.');
    match name.rsplit_once(' ') {
        Some((head, last)) if is_number(last) => format!("{head}\u{a0}{last}"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_never_a_separator_a_comment_or_a_count() {
        let frames = ["[u8; 2]", "a\nb", "# one #", "step 3", "step 3a"].map(super::frame);
        assert_eq!(frames, ["[u8； 2]", r"a\nb", "＃ one #", "step\u{a0}3", "step 3a"]);
    }
}
