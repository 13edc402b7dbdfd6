fn main() {
    old::r#async();
}
