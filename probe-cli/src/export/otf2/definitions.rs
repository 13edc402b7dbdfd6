//! The archive's global definitions, each written at its first use. Ids of each sort count from zero.

use std::collections::HashMap;

use anyhow::Result;
use probe_format::characters::escape;
use probe_format::layout::mpi;
use probe_format::schema::Value;
use probe_format::{Kind, Probe};

use super::library::{self, Archive, Definition, UNDEFINED};
use super::spool::Attribute;
use crate::export::Source;
use crate::export::arguments::widen;

/// Fields may have any number of different texts, so past this the known ones are forgotten, and may be defined again.
const MAX_KNOWN_STRING_BYTES: usize = 8 << 20;
const BYTES_FOR_EACH_STRING: usize = 64;
const ROOT_NODE: u32 = 0;

pub struct Definitions {
    pub archive: Archive,
    strings: u32,
    known_strings: HashMap<String, u32>,
    known_string_bytes: usize,
    /// By kind, name and path, which make a probe the same in all processes.
    regions: HashMap<(Kind, String, String), u32>,
    /// By name and type.
    attributes: HashMap<(String, u8), u32>,
    hosts: HashMap<String, u32>,
    groups: u32,
}

impl Definitions {
    pub fn new(archive: Archive) -> Result<Self> {
        let (known_strings, regions, attributes, hosts) = Default::default();
        let mut definitions =
            Self { archive, strings: 0, known_strings, known_string_bytes: 0, regions, attributes, hosts, groups: 0 };
        let name = definitions.string("machine")?;
        definitions.archive.define(Definition::SystemNode { id: ROOT_NODE, name, class: name, parent: UNDEFINED })?;
        Ok(definitions)
    }

    /// Control characters are spelled out: a C string cannot hold a zero, and `otf2-print` shows the rest as they are.
    pub fn string(&mut self, text: &str) -> Result<u32> {
        if let Some(&id) = self.known_strings.get(text) {
            return Ok(id);
        }
        if self.known_string_bytes > MAX_KNOWN_STRING_BYTES {
            (self.known_strings, self.known_string_bytes) = Default::default();
        }
        let id = self.strings;
        anyhow::ensure!(id < UNDEFINED, "the run has more texts than OTF2 can hold; narrow it with --from and --to");
        self.archive.define(Definition::String { id, text: &escape(text) })?;
        self.strings += 1;
        self.known_string_bytes += BYTES_FOR_EACH_STRING + text.len();
        self.known_strings.insert(text.into(), id);
        Ok(id)
    }

    pub fn region(&mut self, probe: &Probe) -> Result<u32> {
        let key = (probe.kind, probe.name.clone(), probe.path.clone());
        if let Some(&id) = self.regions.get(&key) {
            return Ok(id);
        }
        let (id, is_function) = (self.regions.len() as u32, matches!(probe.kind, Kind::Function | Kind::Future));
        let is_mpi = is_function && mpi::is_call(&probe.category, &probe.name);
        let role = if is_function { library::ROLE_FUNCTION } else { library::ROLE_CODE };
        let region = Definition::Region {
            id,
            name: self.string(&probe.name)?,
            path: self.string(&probe.path)?,
            description: self.string(&probe.category)?,
            role: if is_mpi { super::mpi::role(&probe.name) } else { role },
            is_mpi,
            file: self.string(&probe.file)?,
            line: probe.line,
        };
        self.archive.define(region)?;
        self.regions.insert(key, id);
        Ok(id)
    }

    /// A location group, under its host.
    pub fn process(&mut self, source: &Source) -> Result<u32> {
        let (id, node) = (self.groups, self.host(&source.process.facts.host)?);
        let name = self.string(&source.name())?;
        self.groups += 1;
        self.archive.define(Definition::Group { id, name, node }).map(|()| id)
    }

    fn host(&mut self, host: &str) -> Result<u32> {
        if let Some(&id) = self.hosts.get(host) {
            return Ok(id);
        }
        let (id, name, class) = (self.hosts.len() as u32 + 1, self.string(host)?, self.string("node")?);
        self.hosts.insert(host.into(), id);
        self.archive.define(Definition::SystemNode { id, name, class, parent: ROOT_NODE }).map(|()| id)
    }

    /// What OTF2 has no type for goes as text.
    pub fn attribute(&mut self, name: String, value: Value) -> Result<Attribute> {
        let (r#type, bits) = match value {
            Value::Unsigned(number) if u64::try_from(number).is_ok() => (library::TYPE_UINT64, number as u64),
            Value::Signed(number) if i64::try_from(number).is_ok() => (library::TYPE_INT64, number as u64),
            Value::F32(number) => (library::TYPE_DOUBLE, widen(number).to_bits()),
            Value::F64(number) => (library::TYPE_DOUBLE, number.to_bits()),
            Value::Bool(flag) => (library::TYPE_UINT8, flag.into()),
            other => (library::TYPE_STRING, self.string(&other.to_string())?.into()),
        };
        let (key, new) = ((name, r#type), self.attributes.len() as u32);
        let id = self.attributes.get(&key).copied().unwrap_or(new);
        if id == new {
            let (name, description) = (self.string(&key.0)?, self.string("")?);
            self.archive.define(Definition::Attribute { id, name, description, r#type })?;
            self.attributes.insert(key, id);
        }
        Ok(Attribute { id, r#type: r#type.into(), bits })
    }
}
