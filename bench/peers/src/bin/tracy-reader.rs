//! Stands in for Tracy's server, as `tracy-reader PORT ZONES`. It reads its parent's stream until that many zones have
//! ended or the stream goes idle, and prints the zones and the compressed bytes that it saw.
//!
//! The numbers are those of `TracyProtocol.hpp` and `TracyQueue.hpp` in tracy-client-sys.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use probe_peers::Result;

const PROTOCOL: u32 = 83;
const WELCOME_BYTES: usize = 1170;
const FRAME_BYTES: usize = 256 * 1024;
/// How far back LZ4 may refer, into earlier frames too.
const WINDOW_BYTES: usize = 64 * 1024;

enum Item {
    ZoneEnd,
    Idle,
    Other,
}

/// The kind and the size of the item that begins with `tag` and goes on with `rest`.
fn item(tag: u8, rest: &[u8]) -> Result<(Item, usize)> {
    Ok(match tag {
        // A zone's beginning and its end, with 64, 32 or 16 bits of time.
        19..=21 => (Item::Other, [17, 13, 11][usize::from(tag - 19)]),
        25..=27 => (Item::ZoneEnd, [9, 5, 3][usize::from(tag - 25)]),
        74 => (Item::Idle, 1),
        // A change of thread, the system's load, its power, and its cores.
        75 => (Item::Other, 5),
        97 => (Item::Other, 13),
        98 => (Item::Other, 25),
        111 => (Item::Other, 17),
        // Tracy's own messages, each after its text.
        2 => (Item::Other, 10),
        3 => (Item::Other, 13),
        114 => (Item::Other, 2 + usize::from(rest.first().copied().unwrap_or_default())),
        _ => return Err(format!("Tracy sent an item of the unknown type {tag}").into()),
    })
}

fn connect(port: u16) -> Result<TcpStream> {
    let attempt = |_| {
        std::thread::sleep(Duration::from_millis(10));
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()
    };
    let mut stream = (0..1000).find_map(attempt).ok_or("Tracy does not listen")?;
    stream.write_all(&[&b"TracyPrf"[..], &PROTOCOL.to_le_bytes()].concat())?;
    let mut status = [0];
    stream.read_exact(&mut status)?;
    if status != [1] {
        return Err(format!("Tracy refused protocol {PROTOCOL}").into());
    }
    stream.read_exact(&mut [0; WELCOME_BYTES])?;
    Ok(stream)
}

fn main() -> Result<()> {
    let [_, port, expected] = &Vec::from_iter(std::env::args())[..] else {
        return Err("this program is for `with-tracy-client` to start".into());
    };
    let (mut stream, expected) = (connect(port.parse()?)?, expected.parse::<u64>()?);
    let (mut zones, mut bytes, mut idle) = (0, 0, false);
    let (mut window, mut packed, mut frame) = (Vec::new(), Vec::new(), vec![0; FRAME_BYTES]);
    while zones < expected && !idle {
        let mut length = [0; 4];
        stream.read_exact(&mut length)?;
        packed.resize(u32::from_le_bytes(length) as usize, 0);
        stream.read_exact(&mut packed)?;
        bytes += length.len() + packed.len();

        let length = lz4_flex::block::decompress_into_with_dict(&packed, &mut frame, &window);
        let mut items = &frame[..length.map_err(|error| error.to_string())?];
        window.extend_from_slice(items);
        window.drain(..window.len().saturating_sub(WINDOW_BYTES));
        while let Some((&tag, rest)) = items.split_first() {
            let (kind, size) = item(tag, rest)?;
            zones += u64::from(matches!(kind, Item::ZoneEnd));
            idle |= matches!(kind, Item::Idle);
            items = items.get(size..).ok_or("a frame ends inside an item")?;
        }
    }
    println!("{zones} {bytes}");
    Ok(())
}
