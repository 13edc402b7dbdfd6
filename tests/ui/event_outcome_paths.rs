#[derive(probe::Event)]
#[event(outcome = Missing)]
struct Steal;

#[derive(probe::Outcome)]
struct Reply<'a>(&'a str);

#[derive(probe::Event)]
#[event(outcome = Reply)]
struct Request;

fn main() {
    Request.begin().end(Reply(""));
}
