//! A diff for scripts. Its keys are a contract: later releases only add to them.

use serde_json::{Value, json};

use super::region::{Group, Region};
use super::scaling::{Scaled, Scaling, Times};
use super::statistics::METHOD;
use super::{Diff, Pair, SIGNIFICANCE, Side};
use crate::json::{SCHEMA, text};

pub fn render(diff: &Diff) -> anyhow::Result<String> {
    let pairs = |group| Value::from_iter(diff.pairs.iter().filter(|pair| pair.new.group == group).map(pair));
    let regions =
        |all: &[&Region]| Value::from_iter(all.iter().copied().filter(|it| it.group == Group::Regions).map(unmatched));
    text(&json!({
        "schema": SCHEMA,
        "metric": diff.metric.name(),
        "fail_above_percent": diff.fail_above_percent,
        "regressions": diff.regressions(),
        "test": diff.is_tested().then(|| json!({ "method": METHOD, "significance": SIGNIFICANCE })),
        "notes": diff.notes(),
        "old": side(diff.old),
        "new": side(diff.new),
        "matched": pairs(Group::Regions),
        "latencies": pairs(Group::Latencies),
        "intervals": pairs(Group::Intervals),
        "removed": regions(&diff.removed),
        "added": regions(&diff.added),
        "scaling": diff.scaling.as_ref().map(scaling),
    }))
}

fn scaling(scaling: &Scaling) -> Value {
    let figures = |times: Times| {
        let [old, new] = times.0;
        json!({ "old_ns": old, "new_ns": new, "speedup": times.speedup(), "efficiency": scaling.efficiency(times) })
    };
    let regions = scaling.regions.iter().map(|&Scaled { region, times, excess_ns }| {
        let mut row = figures(times);
        (row["name"], row["path"]) = (json!(region.probe.name), json!(region.probe.path));
        row["excess_ns"] = json!(excess_ns);
        row
    });
    json!({ "run": scaling.run.map(figures), "regions": Value::from_iter(regions) })
}

fn side(side: &Side) -> Value {
    json!({
        "programs": side.distinct(|process| &process.program),
        "runs": side.distinct(|process| &process.run),
        "hosts": side.distinct(|process| &process.host),
        "repeats": side.repeats,
        "ranks": side.ranks,
        "budget_percent": side.budget_percent,
        "metadata": side.metadata(),
    })
}

/// An infinite change becomes `null`.
fn pair(pair: &Pair) -> Value {
    json!({
        "name": pair.new.probe.name,
        "path": pair.new.probe.path,
        "outcome": pair.new.outcome,
        "old_name": pair.old.probe.name,
        "old_path": pair.old.probe.path,
        "old": pair.old.median(),
        "new": pair.new.median(),
        "old_values": pair.old.values,
        "new_values": pair.new.values,
        "old_estimated": pair.old.estimated,
        "new_estimated": pair.new.estimated,
        "change_percent": pair.change_percent,
        "noise_percent": pair.noise_percent,
        "negligible": pair.is_negligible,
        "mix_differs": pair.mix_differs,
        "p_value": pair.p_value,
        "verdict": pair.verdict,
        "regression": pair.is_regression,
    })
}

fn unmatched(region: &Region) -> Value {
    let Region { probe, estimated, .. } = region;
    json!({ "name": probe.name, "path": probe.path, "value": region.median(), "estimated": estimated })
}
