//! Shorter ways to write a C++ function.

use probe_format::Probe;
use probe_format::cpp::{ANONYMOUS_NAMESPACES, LAMBDA, Signature};

use super::signature::abbreviate;

/// The function with its class, if it seems to have one, and with so many scopes further out.
pub fn plain(signature: &Signature, scopes: usize) -> String {
    let segments = &signature.segments;
    let lambdas = segments.iter().rev().take_while(|segment| *segment == LAMBDA).count();
    // Nothing but convention tells a class from a namespace.
    let has_class = matches!(&segments[..segments.len() - lambdas], [.., class, function]
        if class.starts_with(char::is_uppercase) || function.trim_start_matches('~') == class || function.starts_with("operator"));
    let kept = scopes.saturating_add(1 + lambdas + usize::from(has_class));
    segments[segments.len().saturating_sub(kept)..].join("::")
}

/// For each place among the templates' arguments, whether it says nothing: all have the same there, and no lambda.
pub fn idle_places(group: &[&Probe]) -> Vec<bool> {
    let signatures = group.iter().filter(|probe| probe.is_cpp_function()).filter_map(|it| Signature::parse(&it.name));
    let all = Vec::from_iter(signatures.map(|signature| signature.template_arguments()));
    let is_idle = |(place, value): (usize, &&str)| {
        !value.contains("lambda") && all.iter().all(|its| its.get(place) == Some(value))
    };
    all.first().into_iter().flatten().enumerate().map(is_idle).collect()
}

/// With the template's arguments but the `idle` ones. Their paths keep `inner` segments.
pub fn typed(signature: &Signature, scopes: usize, inner: usize, idle: &[bool]) -> String {
    let telling = signature.template_arguments().into_iter().enumerate().filter(|it| idle.get(it.0) != Some(&true));
    let arguments = Vec::from_iter(telling.map(|(_, it)| argument(it, inner)));
    let arguments = if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(", ")) };
    format!("{}{arguments}{}", plain(signature, scopes), signature.ordinal)
}

pub fn with_parameters(signature: &Signature) -> String {
    plain(signature, 0) + &types(signature.parameters, 1)
}

fn argument(text: &str, segments: usize) -> String {
    if let Some(place) = text.strip_prefix("(lambda at ").and_then(|rest| rest.strip_suffix(')')) {
        return format!("lambda at {}", place.rsplit('/').next().filter(|_| segments == 1).unwrap_or(place));
    }
    let lambda = Signature::parse(text).filter(|it| it.segments.last().is_some_and(|last| last == LAMBDA));
    lambda.map_or_else(|| types(text, segments), |lambda| plain(&lambda, segments - 1))
}

pub fn types(text: &str, segments: usize) -> String {
    let text = ANONYMOUS_NAMESPACES.iter().fold(text.to_owned(), |text, namespace| text.replace(namespace, ""));
    abbreviate(&text, segments, segments).replace(" >", ">").replace("basic_string<char>", "string")
}
