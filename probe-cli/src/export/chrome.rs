//! Chrome's JSON trace events, one to a line. Times are microseconds with three decimals, written from integers.
//!
//! Events on one thread must nest, so each enum of phases is a thread of its own, and detached intervals are async.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use probe_format::schema::Value;
use probe_report::trace::Track;
use serde_json::{Value as Json, json};

use super::arguments::{Arguments, widen};
use super::ids::SystemIds;
use super::{Item, Output, Sink, Source};

/// JavaScript rounds larger integers.
const MAX_EXACT_INTEGER: u128 = (1 << 53) - 1;

pub struct Chrome<'a> {
    output: &'a mut Output,
    ids: SystemIds,
    pid: u32,
    /// By thread.
    tids: Vec<u32>,
    /// By thread and the enum's id.
    phase_tids: HashMap<(usize, u32), u32>,
    /// By probe: the members `name`, `cat` and `pid`.
    labels: Vec<String>,
    async_events: u64,
    /// What goes before the next event.
    separator: &'static str,
    line: String,
}

impl<'a> Chrome<'a> {
    pub fn new(output: &'a mut Output) -> Result<Self> {
        output.write(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        let (ids, tids, phase_tids, labels, line) = Default::default();
        Ok(Self { output, ids, pid: 0, tids, phase_tids, labels, async_events: 0, separator: "\n", line })
    }

    fn begin_line(&mut self) {
        self.line.clear();
        self.line.push_str(std::mem::replace(&mut self.separator, ",\n"));
    }

    fn metadata(&mut self, name: &str, tid: u32, args: Json) -> Result<()> {
        self.begin_line();
        self.line.push_str(&text(&json!({"ph": "M", "name": name, "pid": self.pid, "tid": tid, "args": args})));
        self.output.write(self.line.as_bytes())
    }

    fn phase_tid(&mut self, source: &Source, thread: usize, group: u32) -> Result<u32> {
        if let Some(&tid) = self.phase_tids.get(&(thread, group)) {
            return Ok(tid);
        }
        let tid = self.ids.stand_in();
        self.phase_tids.insert((thread, group), tid);
        self.metadata("thread_name", tid, json!({"name": source.phase_lane_name(thread, group)}))?;
        Ok(tid)
    }

    /// `phase` is the member `ph`, with those that go with it.
    fn event(&mut self, probe: usize, tid: u32, phase: &str, times: &[u64], args: Option<Arguments>) -> Result<()> {
        self.begin_line();
        let line = &mut self.line;
        line.extend(["{", phase, &self.labels[probe], r#","tid":"#, itoa::Buffer::new().format(tid)]);
        for (key, nanos) in [r#","ts":"#, r#","dur":"#].into_iter().zip(times) {
            let (mut whole, mut fraction) = (itoa::Buffer::new(), itoa::Buffer::new());
            line.extend([key, whole.format(nanos / 1000), ".", &fraction.format(1000 + nanos % 1000)[1..]]);
        }
        if let Some(Arguments(list)) = args {
            let members = list.into_iter().map(|(name, value)| (name, typed(value)));
            write!(line, r#","args":{}"#, text(&Json::Object(members.collect())))?;
        }
        line.push('}');
        self.output.write(line.as_bytes())
    }
}

impl Sink for Chrome<'_> {
    fn process(&mut self, source: &Source) -> Result<()> {
        let pid = self.ids.process(source.process.facts.pid);
        (self.pid, self.tids, self.phase_tids) = (pid, Vec::new(), HashMap::new());
        let labels = source.probes.iter().map(|probe| (text(&json!(probe.name)), text(&json!(probe.category))));
        self.labels = labels.map(|(name, cat)| format!(r#","name":{name},"cat":{cat},"pid":{pid}"#)).collect();
        self.metadata("process_name", pid, json!({"name": source.name()}))
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        let thread = &source.threads[self.tids.len()];
        let tid = self.ids.thread(thread.tid);
        self.tids.push(tid);
        self.metadata("thread_name", tid, json!({"name": thread.name}))
    }

    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        let (entry, args) = (item.entry, Arguments::of(source, item));
        let tid = match item.track {
            Track::Stack => self.tids[entry.thread],
            Track::Phases(group) => self.phase_tid(source, entry.thread, group)?,
            Track::Detached(_) => {
                self.async_events += 1;
                let id = self.async_events;
                let phase = |letter| format!(r#""ph":"{letter}","id2":{{"local":"{id:#x}"}}"#);
                self.event(entry.probe, self.tids[entry.thread], &phase('b'), &[entry.begin], args)?;
                return self.event(entry.probe, self.tids[item.end_thread], &phase('e'), &[item.end], None);
            }
        };
        self.event(entry.probe, tid, r#""ph":"X""#, &[entry.begin, item.end - entry.begin], args)
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        let (entry, args) = (item.entry, Arguments::of(source, item));
        self.event(entry.probe, self.tids[entry.thread], r#""ph":"i","s":"t""#, &[entry.begin], args)
    }

    fn finish(self) -> Result<()> {
        self.output.write(b"\n]}\n")
    }
}

fn typed(value: Value) -> Json {
    match value {
        Value::Unsigned(number) if number <= MAX_EXACT_INTEGER => json!(number as u64),
        Value::Signed(number) if number.unsigned_abs() <= MAX_EXACT_INTEGER => json!(number as i64),
        Value::F32(number) if number.is_finite() => json!(widen(number)),
        Value::F64(number) if number.is_finite() => json!(number),
        Value::Bool(flag) => json!(flag),
        Value::None => Json::Null,
        Value::Array(values) => values.into_iter().map(typed).collect(),
        other => json!(other.to_string()),
    }
}

fn text(json: &Json) -> String {
    crate::json::harmless(&json.to_string())
}
