pub fn place() -> (&'static str, u32, u32) {
    (file!(), line!(), column!())
}
