//! The shortest label that tells each probe from the others on the page.
//!
//! Probes that would have the same label try longer forms together, and each takes the first that it alone has.

use std::ptr;

use probe_format::collections::{Map, Set};
use probe_format::{Probe, cpp};

use super::characters::shorten;
use super::cpp_labels;
use super::signature::{Signature, abbreviate, is_in_word, tail};

const ALL: usize = usize::MAX;
/// A label may stand in any number of rows. Only whole names are longer.
const MOST_COLUMNS: usize = 1000;

/// Where labels start from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// `step` or `Grid::at`.
    Short,
    /// The whole signature.
    Name,
}

impl Start {
    /// Whole signatures for `--full`, and otherwise short labels.
    pub fn of(full: bool) -> Self {
        if full { Self::Name } else { Self::Short }
    }
}

#[derive(Clone, Copy)]
enum Form {
    /// The path, with so many of its modules.
    Plain {
        modules: usize,
    },
    /// With generic arguments, whose paths keep `inner` segments.
    Typed {
        modules: usize,
        inner: usize,
        with_trait: bool,
    },
    Name,
    Parameters,
    /// A C++ signature with short types, for arguments that a compiler shows only among the scopes.
    Abbreviated,
    Place,
}

fn forms(start: Start) -> Vec<Form> {
    if start == Start::Name {
        return vec![Form::Name, Form::Place];
    }
    let depths = &[0, 1, 2, 3, ALL];
    let typed = |modules, inner| [false, true].map(|with_trait| Form::Typed { modules, inner, with_trait });
    let mut forms = Vec::new();
    for &modules in depths {
        forms.push(Form::Plain { modules });
        forms.extend(typed(modules, 1));
    }
    for inner in [2, 3, ALL] {
        forms.extend(depths.iter().flat_map(|&modules| typed(modules, inner)));
    }
    forms.extend([Form::Parameters, Form::Abbreviated, Form::Place]);
    forms
}

fn spell(probe: &Probe, form: Form, start: Start, idle: &[bool]) -> String {
    let Probe { name, path, .. } = probe;
    match (form, probe.is_cpp_function().then(|| cpp::Signature::parse(name)).flatten()) {
        (Form::Plain { modules }, Some(signature)) => return cpp_labels::plain(&signature, modules),
        (Form::Typed { modules, inner, .. }, Some(signature)) => {
            return cpp_labels::typed(&signature, modules, inner, idle);
        }
        (Form::Abbreviated, Some(_)) => return cpp_labels::types(name, 1),
        (Form::Parameters, Some(signature)) => return cpp_labels::with_parameters(&signature),
        _ => {}
    }
    match (form, Signature::parse(name, path)) {
        (Form::Name, _) => name.clone(),
        (Form::Place, _) => format!("{} ({}:{})", spell(probe, forms(start)[0], start, idle), probe.file, probe.line),
        (Form::Parameters | Form::Abbreviated, signature) => {
            spell(probe, forms(start)[0], start, idle) + signature.map_or("", |signature| signature.parameters)
        }
        (Form::Plain { modules } | Form::Typed { modules, .. }, None) => {
            match path.strip_suffix(name.as_str()).and_then(|before| before.strip_suffix("::")) {
                Some(module) if modules > 0 => format!("{}::{name}", tail(module, modules)),
                _ => name.clone(),
            }
        }
        (Form::Plain { modules }, Some(signature)) => {
            tail(path, modules.saturating_add(1 + usize::from(signature.owner.is_some()))).to_owned()
        }
        (Form::Typed { modules, inner, with_trait }, Some(Signature { owner, implemented, function, .. })) => {
            let outer = modules.saturating_add(1);
            let function = abbreviate(function, outer, inner);
            match (owner.map(|owner| abbreviate(owner, outer, inner)), implemented.filter(|_| with_trait)) {
                (None, _) => function,
                (Some(owner), None) if owner.starts_with(is_in_word) && !owner.starts_with("dyn ") => {
                    format!("{owner}::{function}")
                }
                (Some(owner), None) => format!("<{owner}>::{function}"),
                (Some(owner), Some(implemented)) => {
                    let own = if inner == ALL { ALL } else { 1 };
                    format!("<{owner} as {}>::{function}", abbreviate(implemented, own, inner))
                }
            }
        }
    }
}

/// Labels by the address of their probe, which all rows of one profile share.
pub struct Labels(Map<*const Probe, String>);

impl Labels {
    /// Labels that tell these probes apart.
    pub fn new<'a>(mut probes: impl Iterator<Item = &'a Probe>, start: Start) -> Self {
        Self::of_all(&mut probes, start)
    }

    fn of_all(probes: &mut dyn Iterator<Item = &Probe>, start: Start) -> Self {
        let forms = forms(start);
        let mut seen = Set::default();
        let mut alike: Map<String, Vec<&Probe>> = Map::default();
        for probe in probes.filter(|&probe| seen.insert(ptr::from_ref(probe))) {
            alike.get_or_default(spell(probe, forms[0], start, &[])).push(probe);
        }
        let mut uses: Map<String, usize> = Map::default();
        let mut labels = Map::default();
        alike.sort();
        for group in alike.values() {
            for (&probe, label) in group.iter().zip(tell_apart(group, &forms, start)) {
                let label = if start == Start::Name { label } else { shorten(&label, MOST_COLUMNS).into_owned() };
                // One macro can make probes that differ in nothing that is shown.
                let uses = uses.get_or_default(label.clone());
                *uses += 1;
                labels.insert(ptr::from_ref(probe), if *uses == 1 { label } else { format!("{label} #{uses}") });
            }
        }
        Self(labels)
    }

    /// The probe's label, or its name if it has none.
    #[inline(never)]
    pub fn of<'a>(&'a self, probe: &'a Probe) -> &'a str {
        self.0.get(&ptr::from_ref(probe)).unwrap_or(&probe.name)
    }
}

fn tell_apart(group: &[&Probe], forms: &[Form], start: Start) -> Vec<String> {
    let idle = cpp_labels::idle_places(group);
    let mut chosen: Vec<Option<String>> = vec![None; group.len()];
    for &form in forms {
        let spellings: Vec<_> = group.iter().map(|probe| spell(probe, form, start, &idle)).collect();
        let mut uses: Map<&str, usize> = Map::default();
        spellings.iter().for_each(|spelling| *uses.get_or_default(spelling) += 1);
        for (label, spelling) in chosen.iter_mut().zip(&spellings) {
            if uses[&spelling.as_str()] == 1 || matches!(form, Form::Place) {
                label.get_or_insert_with(|| spelling.clone());
            }
        }
        if chosen.iter().all(Option::is_some) {
            break;
        }
    }
    chosen.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use probe_format::Kind;

    fn labels(probes: &[(&str, &str)]) -> Vec<String> {
        let probe = |(&(name, path), line): (&(&str, &str), u32)| Probe {
            kind: Kind::Function,
            path: path.to_owned(),
            file: "a.rs".to_owned(),
            line,
            ..Probe::made_up(name)
        };
        let probes: Vec<_> = probes.iter().zip(1..).map(probe).collect();
        let labels = Labels::new(probes.iter(), Start::Short);
        probes.iter().map(|probe| labels.of(probe).to_owned()).collect()
    }

    #[test]
    fn a_label_starts_from_the_function_and_its_type() {
        let probes = [
            ("async fn heat::io::save<u8>(to: fn(u8) -> u8)", "heat::io::save"),
            ("fn heat::Grid<f32>::at(&self) -> T", "heat::Grid::at"),
            ("fn <alloc::vec::Vec<u8> as heat::Solve>::solve(&mut self)", "heat::Vec::solve"),
            ("fn by::hand()", "heat::fn by::hand()"),
        ];
        assert_eq!(labels(&probes), ["save", "Grid::at", "Vec::solve", "fn by::hand()"]);
    }

    #[test]
    fn only_what_tells_rows_apart_is_added() {
        let probes = [
            ("fn heat::Grid<f32>::at(&self)", "heat::Grid::at"),
            ("fn heat::Grid<alloc::vec::Vec<fn() -> u8>>::at(&self)", "heat::Grid::at"),
            ("fn <re::ast::Span as core::fmt::Debug>::fmt(&self)", "re::ast::Span::fmt"),
            ("fn <re::ast::Span as core::fmt::Display>::fmt(&self)", "re::ast::Span::fmt"),
            ("fn <re::hir::Span as core::fmt::Display>::fmt(&self)", "re::hir::Span::fmt"),
            ("fn <re::Error as core::convert::From<re::ast::Error>>::from()", "re::Error::from"),
            ("fn <re::Error as core::convert::From<re::hir::Error>>::from()", "re::Error::from"),
            ("fn re::ast::visit()", "re::ast::visit"),
            ("visit", "re::hir::visit"),
            ("fn re::new<core::iter::Map<re::ast::parse::{closure}>>()", "re::new"),
            ("fn re::new<core::iter::Map<re::hir::print::{closure}>>()", "re::new"),
        ];
        let expected = [
            "Grid<f32>::at",
            "Grid<Vec<fn() -> u8>>::at",
            "<Span as Debug>::fmt",
            "<ast::Span as Display>::fmt",
            "hir::Span::fmt",
            "<Error as From<ast::Error>>::from",
            "<Error as From<hir::Error>>::from",
            "ast::visit",
            "hir::visit",
            "new<Map<parse::{closure}>>",
            "new<Map<print::{closure}>>",
        ];
        assert_eq!(labels(&probes), expected);
    }

    #[test]
    fn cpp_functions_get_what_tells_them_apart() {
        let cases = [
            ("std::vector<double> app::Solver::solve(int)", "Solver::solve"),
            ("void app::detail::step(int)", "step"),
            ("app::grid::~grid()", "grid::~grid"),
            ("bool app::grid::operator<(int)", "grid::operator<"),
            ("app::Mesh::cut()::<lambda(int)>", "Mesh::cut::{lambda}"),
            ("app::Mesh::cut()::<lambda(int)> #2", "Mesh::cut::{lambda} #2"),
            ("T Grid<T>::at() [with T = std::vector<{anonymous}::Cell>]", "Grid::at<vector<Cell>>"),
            ("T Grid<float>::at() [T = float]", "Grid::at<float>"),
            ("void forall(F) [with F = app::run(int)::<lambda(int)>]", "forall<run::{lambda}>"),
            ("void forall(F) [with F = app::run(int)::<lambda(int)>] #2", "forall<run::{lambda}> #2"),
            ("void forall(F) [F = (lambda at src/a.cpp:3:7)]", "forall<lambda at a.cpp:3:7>"),
            ("void put(const std::__cxx11::basic_string<char>&)", "put(const string&)"),
            ("void put(int)", "put(int)"),
            ("void each(P, F) [with P = k::Range<k::Host>; F = A::heat()::<lambda()>]", "each<A::heat::{lambda}>"),
            ("void each(P, F) [with P = k::Range<k::Host>; F = A::cool()::<lambda()>]", "each<A::cool::{lambda}>"),
            ("void sum(size_t) [with real_t = float; size_t = long]", "sum<float>"),
            ("void sum(size_t) [with real_t = double; size_t = long]", "sum<double>"),
            ("void a::Traits<int>::go()", "void Traits<int>::go()"),
            ("void a::Traits<char>::go()", "void Traits<char>::go()"),
        ];
        let probe = |name| Probe { path: cpp::Signature::parse(name).unwrap().path(), ..Probe::made_up(name) };
        let probes = cases.map(|(name, _)| probe(name));
        let labels = Labels::new(probes.iter(), Start::Short);
        assert_eq!(probes.each_ref().map(|probe| labels.of(probe)), cases.map(|(_, label)| label));
    }

    #[test]
    fn the_last_resorts_are_the_parameters_and_the_place() {
        let probes = [("fn a::f(x: u8)", "a::f"), ("fn a::f()", "a::f"), ("unsafe fn a::f()", "a::f")];
        assert_eq!(labels(&probes), ["f(x: u8)", "f (a.rs:2)", "f (a.rs:3)"]);
    }
}
