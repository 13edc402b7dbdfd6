//! Prints its catalog, all of which is a dependency's.

fn main() {
    storage::open();
    for entry in probe::catalog() {
        println!("{:?} {} {}", entry.kind, entry.path, entry.level);
    }
}
