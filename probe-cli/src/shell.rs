//! Commands for the user to copy, in which a name or a path stays one word.

use probe_format::characters::drives_terminal;

use crate::runs::RunArgs;

/// The words as one line for a POSIX shell.
pub fn line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// `probe SUBCOMMAND RUN REST..`.
pub fn on_run(subcommand: &str, run: &RunArgs, rest: impl IntoIterator<Item = impl Into<String>>) -> String {
    let words = ["probe", subcommand].map(String::from).into_iter().chain(run.words());
    line(words.chain(rest.into_iter().map(Into::into)))
}

/// An option and its value, which are one word if the value looks like an option.
pub fn option(name: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{name}={value}")] } else { vec![name.to_owned(), value.to_owned()] }
}

/// One word. What a terminal would obey is spelled in octal, which the shell turns back.
pub fn quote(word: &str) -> String {
    if !word.contains(drives_terminal) {
        // It refuses only a zero byte, which is a control character.
        return shlex::try_quote(word).unwrap_or_default().into_owned();
    }
    let spell = |byte: u8| match byte {
        b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("$'{}'", word.bytes().map(spell).collect::<String>())
}
