//! `probe top`: a live view of a run.
//!
//! Keys, signals and fresh samples each come from a thread of their own, so a slow file system never holds up a key.

mod app;
mod sampler;
mod screen;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{SigSet, Signal};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use crate::runs::RunArgs;
use crate::terminal;
use app::App;
use sampler::{Sample, Sampler};

/// Short, so that there are rates to show at once.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_secs(1);
/// A terminal that takes no output stops the sampling, instead of piling up samples.
const MOST_QUEUED: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
}

enum Message {
    Input(Event),
    Sample(Box<Sample>),
    Stop,
}

pub fn execute(args: &Args) -> Result<()> {
    let capable = io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    ensure!(capable, "`probe top` needs a terminal; use `probe report`, which reads a running program too");
    let mut sampler = Sampler::new(args.run.files()?, args.run.directory())?;
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT]);
    let (sender, messages) = mpsc::sync_channel(MOST_QUEUED);
    // One thread takes all samples, even the first, since the allocator keeps what a thread frees for that thread.
    let mut pauses = [Duration::ZERO, FIRST_PAUSE].into_iter();
    feed(&sender, move || {
        signals.thread_block()?;
        thread::sleep(pauses.next().unwrap_or(PAUSE));
        Ok(Message::Sample(Box::new(sampler.sample())))
    });
    let Message::Sample(first) = messages.recv()?? else { unreachable!("only the sampler has started") };
    let mut app = App::new(*first, terminal::style(io::stdout()).colour);

    // Before the other threads start, so that they inherit the mask.
    signals.thread_block()?;
    // This also makes a panic restore the terminal.
    let shown = ratatui::try_init().context("cannot set up the terminal").and_then(|terminal| {
        // Dropping it would panic if the terminal has gone.
        let mut terminal = ManuallyDrop::new(terminal);
        feed(&sender, move || Ok(signals.wait().map(|_| Message::Stop)?));
        feed(&sender, || event::read().map(Message::Input).context("cannot read the keyboard"));
        let shown = unless_it_panics(|| show(&mut terminal, &mut app, &messages));
        shown.and(terminal.show_cursor().map_err(Into::into))
    });
    shown.and(ratatui::try_restore().context("cannot restore the terminal"))
}

/// Sends what `next` gives, up to its first failure.
fn feed(sender: &SyncSender<Result<Message>>, mut next: impl FnMut() -> Result<Message> + Send + 'static) {
    let sender = sender.clone();
    thread::spawn(move || {
        loop {
            let message = unless_it_panics(&mut next);
            let failed = message.is_err();
            if sender.send(message).is_err() || failed {
                return;
            }
        }
    });
}

/// The panic's own message has been printed by then.
fn unless_it_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("`probe top` has failed; use `probe report`")))
}

fn show(terminal: &mut DefaultTerminal, app: &mut App, messages: &Receiver<Result<Message>>) -> Result<()> {
    while !app.done {
        terminal.draw(|frame| screen::draw(frame, app)).context("cannot draw on the terminal")?;
        match messages.recv()?? {
            Message::Input(Event::Key(key)) => app.press(key),
            // Drawing adapts to a new size by itself.
            Message::Input(_) => {}
            Message::Sample(sample) => app.update(*sample),
            Message::Stop => break,
        }
    }
    Ok(())
}
