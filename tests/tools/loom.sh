#!/usr/bin/env bash
# Loom checks the publishing protocol, and each model is shown to fail on the faults that it is there to find.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

unset WEAKEN "${!LOOM_@}"
export LOOM_MAX_PREEMPTIONS=3 RUST_BACKTRACE=0
manifest=tests/tools/loom/Cargo.toml
cargo fmt --manifest-path $manifest --check
cargo clippy --quiet --locked --manifest-path $manifest --all-targets -- --deny warnings
models=(cargo test --quiet --locked --manifest-path "$manifest")
"${models[@]}"

# must_fail FAULT MODEL..
must_fail() {
    for model in "${@:2}"; do
        if output=$(WEAKEN=$1 "${models[@]}" -- --nocapture "$model" 2>&1) || [[ $output != *violated* ]]; then
            printf '%s\nThe model %s does not find the fault %s.\n' "$output" "$model" "$1" >&2
            exit 1
        fi
        echo "$model finds $1"
    done
}

must_fail relaxed-publish blocks:: frames:: clock:: neither_lost
must_fail relaxed-acquire blocks:: frames::
must_fail lead-first blocks::
must_fail node-first before_it_began
must_fail sums-unfenced never_both
must_fail end-unmarked never_both
must_fail one-reading clock::
must_fail cursor-first neither_lost
must_fail empty-before-append neither_lost
must_fail no-fence past_the_limit
must_fail no-second-look clock:: past_the_limit another_thread
