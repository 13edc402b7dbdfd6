//! Parses everyday patterns with regex-syntax, and prints how many nanoseconds that took.

const PATTERNS: [&str; 8] = [
    r"^[a-zA-Z0-9._%+-]+@[a-zA-Z0-9.-]+\.[a-zA-Z]{2,}$",
    r"(?P<year>[0-9]{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>0[1-9]|[12][0-9]|3[01])",
    r"^(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])$",
    r"https?://([^/:?#]+)(:[0-9]+)?(/[^?#]*)?(\?[^#]*)?(#.*)?",
    r#""(?:[^"\\]|\\.)*""#,
    r"(?i)\b(select|insert|update|delete)\b.*?\bfrom\b",
    r"^(\S+) \S+ \S+ \[([^\]]+)\] (GET|POST|PUT) (\S+) ([0-9]{3})",
    r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
];

fn main() {
    let start = std::time::Instant::now();
    for pattern in PATTERNS.iter().cycle().take(8_000) {
        std::hint::black_box(regex_syntax::parse(pattern).expect("the pattern is valid"));
    }
    println!("{}", start.elapsed().as_nanos());
}
