//! Names, paths and lines, as reports show them.
// named: names::step = fn names::step(grid: &mut Grid, dt: f64) -> f64
// named: names::Grid::at = fn names::Grid<f32>::at(&self, i: usize) -> T
// named: names::Grid::at = fn names::Grid<u8>::at(&self, i: usize) -> T
// named: names::Vec::solve = fn <alloc::vec::Vec<u8> as names::Solve>::solve(&mut self)
// named: names::server::fetch = async fn names::server::fetch(id: u64) -> io::Result<Page>
// named: names::width = fn names::width<u16>(_: &'a mut [T; 2], f: fn(u8) -> u8) -> usize
// named: names::foreign = unsafe extern "C" fn names::foreign(p: *const u8)
// named: names::conditional = fn names::conditional(b: u8, d: u8)
// named: names::by hand = by hand
// named: names::Memory::load = async fn <names::Memory as names::Store>::load(&self, mut n: u8, (a, _): (u8, u8), _: Cow<'_, str>, key: &str) -> Vec<u8>
// named: names::Memory::close = async fn <names::Memory as names::Store>::close(mut self: Box<Self>)
// named: names::Show::show = async fn <names::Memory as names::Show>::show<u8>(&mut self, value: &impl Sync)
use async_trait::async_trait;
use probe::region;
use std::borrow::Cow;

struct Grid<T = f64>(Vec<T>);

#[region]
#[inline]
pub(crate) fn
step( // line: step
    grid : & mut Grid ,
    #[allow(unused)] dt:f64,
)->f64 {
    grid.0[0] * dt
}

#[region]
impl<T: Copy> Grid<T> {
    fn at(&self, i: usize) -> T { // line: at
        self.0[i]
    }
}

trait Solve {
    fn solve(&mut self);
}

#[region]
impl Solve for Vec<u8> {
    fn solve(&mut self) {}
}

#[region]
mod server {
    use std::io;
    pub struct Page;

    pub async fn fetch(id: u64) -> io::Result<Page> { // line: fetch
        if id == 0 { Err(io::ErrorKind::NotFound.into()) } else { Ok(Page) }
    }
}

#[region]
fn width<'a, T: Into<u64>>(_: &'a mut [T; 2], f: fn(u8) -> u8) -> usize where T: Copy {
    f(2).into()
}

#[region]
unsafe extern "C" fn foreign(p: *const u8) {
    assert!(p.is_null());
}

#[region]
fn conditional(#[cfg(any())] a: u8, #[cfg(all())] b: u8, #[cfg(all())] #[cfg(any())] c: u8, d: u8, #[cfg(any())] e: u8) {
    assert_eq!(b, d);
}

#[region(name = "by hand")]
fn named() {}

#[async_trait]
trait Store {
    async fn load(&self, n: u8, pair: (u8, u8), note: Cow<'_, str>, key: &str) -> Vec<u8>;
    async fn close(self: Box<Self>);
}

struct Memory(u8);

#[region]
#[async_trait]
impl Store for Memory {
    async fn load(&self, mut n: u8, (a, _): (u8, u8), _: Cow<'_, str>, key: &str) -> Vec<u8> { // line: load
        n += a;
        vec![n + self.0, key.len() as u8]
    }
    async fn close(mut self: Box<Self>) {
        self.0 += 1;
        self.show(&1u8).await;
    }
}

impl Show for Memory {}

#[async_trait]
#[region]
trait Show {
    async fn show(&mut self, value: &impl Sync) {
        #![allow(unused_variables)]
        let unused = 1;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert_eq!(step(&mut Grid(vec![2.0]), 0.5), 1.0);
    assert_eq!((Grid(vec![1f32]).at(0), Grid(vec![1u8]).at(0), width(&mut [0u16; 2], |n| n)), (1.0, 1, 2));
    vec![0u8].solve();
    assert!(server::fetch(1).await.is_ok());
    unsafe { foreign(std::ptr::null()) };
    conditional(1, 1);
    named();
    assert_eq!(Memory(0).load(1, (2, 0), "".into(), "k").await, [3, 1]);
    Box::new(Memory(0)).close().await;
}
