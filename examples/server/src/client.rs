//! The load: one request after another on a connection. It has no probes, so the profile is the server's alone.

use std::io;
use std::ops::AddAssign;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

#[derive(Default)]
pub struct Replies {
    pub ok: u64,
    pub timed_out: u64,
    pub refused: u64,
}

impl AddAssign for Replies {
    fn add_assign(&mut self, more: Self) {
        self.ok += more.ok;
        self.timed_out += more.timed_out;
        self.refused += more.refused;
    }
}

pub async fn ask(mut stream: TcpStream, requests: u32) -> io::Result<Replies> {
    let (reader, mut writer) = stream.split();
    let (mut lines, mut replies) = (BufReader::new(reader).lines(), Replies::default());
    for number in 1..=requests {
        let request = match number % 50 {
            0 => "dance\n".to_owned(),
            odd if odd % 2 == 1 => format!("primes {}\n", odd * 4000),
            _ => format!("fetch {number}\n"),
        };
        writer.write_all(request.as_bytes()).await?;
        match lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?.as_str() {
            "timed out" => replies.timed_out += 1,
            "refused" => replies.refused += 1,
            _ => replies.ok += 1,
        }
    }
    Ok(replies)
}
