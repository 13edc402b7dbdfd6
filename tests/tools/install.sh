#!/usr/bin/env bash
# A new user's first steps, outside the checkout: from the crates that `cargo package` builds, and from a Git URL.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

checkout=$PWD
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$target/install RUSTFLAGS='--deny warnings'

mkdir "$scratch/repository" "$scratch/crates"
each_file . -- cp --parents --no-dereference --target-directory "$scratch/repository"
cd "$scratch/repository"
git init --quiet
git add --all
git -c user.name=probe -c user.email=probe@example.invalid commit --quiet --message 'The working tree'

crates=(probe-format probe-report probe-macros probe-runtime probe-cli probe-c probe-tracing)
cargo package --quiet --no-verify "${crates[@]/#/--package=}"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# The unpacked crates stand in for the registry.
patches=()
for crate in "${crates[@]}"; do
    tar --extract --touch --file "$CARGO_TARGET_DIR/package/$crate-$version.crate" --directory "$scratch/crates"
    patches+=(--config "patch.crates-io.$crate.path='$scratch/crates/$crate-$version'")
done

# new_package FOLDER NAME EDITION DEPENDENCY
new_package() {
    mkdir -p "$scratch/$1/src"
    cd "$scratch/$1"
    printf '[package]\nname = "%s"\nedition = "%s"\n[dependencies]\n%s\n' "${@:2}" >Cargo.toml
}

# The rows of a timeline, without their times.
rows() {
    cut -d , -f 5- | sort
}

# The release left the dropping of a cancelled call out of its region, and so out of the timeline.
released_timeline() {
    sed '/io::stall()/p' "$checkout/tests/released/format-1/trace/timeline.csv"
}

# whole_api EDITION DEPENDENCY CARGO_ARGUMENT..: the program that uses the whole API gives the timeline that it should.
whole_api() {
    echo "edition $1 ${*:3}" | sed 's/ --config patch.*//'
    new_package "$way-$((++packages))" api_0_1 "$1" "$2"
    cp "$checkout/tests/released/api_0_1.rs" src/main.rs
    probe run --trace -- cargo run --quiet "${@:3}" 2>report.txt || { cat report.txt && false; }
    grep --quiet 'halo exchange' report.txt
    diff <(released_timeline | rows) <(probe export --format csv -o - | rows)
    probe list | grep --quiet 'never .* api_0_1::spare'
}

# library SOURCE CARGO_ARGUMENT..: a program that knows nothing of probe gets the profile of a library that renames it.
library() {
    echo 'a library with a renamed dependency'
    new_package "$way-solver" solver 2018 "timing = { package = 'probe-runtime', $1 }"
    printf '#[timing::region(crate = timing)]\npub fn %s() {}\n' solve unused >src/lib.rs
    new_package "$way-app" app 2021 "solver = { path = '../$way-solver' }"
    echo 'fn main() { (0..7).for_each(|_| solver::solve()) }' >src/main.rs
    PROBE_OUT=probe-runs cargo run --quiet "${@:2}" 2>&1 | grep -E ' 7 .* solve$'
    probe list | grep 'never .* solver::unused'
}

shipped=(--release --config 'profile.release.lto=true' --config 'profile.release.panic="abort"'
    --config 'profile.release.strip=true')
packages=0

way=packaged
cd "$scratch"
cargo install --quiet --debug --root "$way" --path "crates/probe-cli-$version" "${patches[@]}"
PATH=$scratch/$way/bin:$PATH
for edition in 2018 2021 2024; do
    whole_api $edition "probe-runtime = '$version'" "${patches[@]}"
done
whole_api 2024 "probe-runtime = '$version'" "${shipped[@]}" "${patches[@]}"
library "version = '$version'" "${patches[@]}"
library "version = '$version'" "${shipped[@]}" "${patches[@]}"
probe html -o page.html
cargo check --quiet --manifest-path "$scratch/crates/probe-c-$version/Cargo.toml" "${patches[@]}"

way=git
url=file://$scratch/repository
# Cargo takes a Git checkout never to change, and would use what it built from an earlier one.
cargo clean --quiet --manifest-path "$scratch/repository/Cargo.toml" "${crates[@]/#/--package=}"
cd "$scratch"
cargo install --quiet --debug --root "$way" --git "$url" probe-cli
PATH=$scratch/$way/bin:$PATH
whole_api 2024 "probe-runtime = { git = '$url' }"
library "git = '$url'"
echo 'an unmarked program under probe cargo'
new_package "$way-unmarked" unmarked 2024 ''
echo 'fn solve() {} fn main() { (0..7).for_each(|_| solve()) }' >src/main.rs
probe cargo run --quiet 2>&1 | grep -E ' 7 .* solve$'

echo 'the tutorial, with the packaged command and its sources deleted'
PATH=$scratch/packaged/bin:$PATH
rm -r "$scratch/crates" "$scratch/repository"
cd "$scratch"
unset CARGO_TARGET_DIR
# Its shell blocks run in order, and a Rust block becomes the file that its first line names. The command is installed.
awk '/^```sh$/ { kind = "sh"; next }
    /^```rust$/ { kind = "rust"; getline; print "cat >" $2 " <<\"RUST\""; next }
    /^```/ { if (kind == "rust") print "RUST"; kind = ""; next }
    kind && !/^cargo install/ { print }' "$checkout/docs/tutorial.md" >tutorial.sh
bash -e tutorial.sh >tutorial.txt 2>&1 || { cat tutorial.txt && false; }
grep -E '100,000 .* is_in$' tutorial.txt
grep -E 'faster .* distinct$' tutorial.txt
