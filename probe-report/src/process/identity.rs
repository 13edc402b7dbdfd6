//! A quick look at a file, for sorting thousands of them into runs.

use std::io::{Read, Seek};

use probe_format::image::{read_header, steady_clock};
use probe_format::layout::{fact, header};
use probe_format::words::{Words, read_at};
use probe_format::{Clock, Error, Image};

use super::Facts;

/// What is read after the header: enough for usual facts, and then enough for the longest.
const WORDS_TO_TRY: [usize; 2] = [256, 8192 - header::WORDS];

/// What the start of a file says. The rest is read only for later facts, and no checksum is checked.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Who the process is, without its command, filter, categories and metadata.
    pub facts: Facts,
    /// When it started, and its latest heartbeat.
    pub clock: Clock,
    /// Its [`header::flag`]s.
    pub flags: u64,
}

impl Identity {
    /// Reads the header and the facts that follow it.
    pub fn read(file: &mut (impl Read + Seek)) -> Result<Self, Error> {
        let mut head = read_header(file)?;
        if head[header::SEAL] == 0 {
            steady_clock(file, &mut head)?;
        }
        let image = Image::from_words(head);
        let (mut facts, mut whole) = (Facts::default(), false);
        for words in WORDS_TO_TRY {
            if !whole {
                whole = facts.add_leading(&read_at(file, 8 * header::WORDS as u64, words)?).is_some();
            }
        }
        if image.header(header::FLAGS) & header::flag::LATER_FACTS != 0 {
            facts.add_later(&Image::read(file)?);
        }
        // Without its name it would pass for a run of its own, and hide the one that it belongs to.
        if !whole && facts.run.is_empty() {
            return Err(Error::Damaged("it is cut short, or broken, before the name of its run"));
        }
        Ok(Self { facts, clock: image.clock()?, flags: image.header(header::FLAGS) })
    }
}

impl Facts {
    /// Without its command and its metadata.
    pub fn of(image: &Image) -> Self {
        let mut facts = Self::default();
        facts.add_later(image);
        facts
    }

    /// Takes the facts that replace the leading ones, wherever they are.
    fn add_later(&mut self, image: &Image) {
        for block in image.blocks().flatten().filter(|block| block.kind == fact::KIND) {
            self.add(block);
        }
        self.command.clear();
    }

    /// Takes the facts before the command's first argument. `None` if the words end first.
    fn add_leading(&mut self, mut words: &[u64]) -> Option<()> {
        while words.first()? != &0 {
            let block = Words(words).blocks().next()??;
            if block.kind == fact::KIND {
                if block.from(1).text()? == "argument" {
                    break;
                }
                self.add(block)?;
            }
            words = &words[block.words.len()..];
        }
        Some(())
    }
}
