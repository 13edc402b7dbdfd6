pub trait Shape {
    fn scale(&self, u8) {}
}

pub fn async() {}
