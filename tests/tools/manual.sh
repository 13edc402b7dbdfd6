#!/usr/bin/env bash
# The man page in real groff, and the completions in real bash, zsh and fish.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_system groff-base zsh fish
cargo build --quiet --workspace --bin probe
export PATH=$target/debug:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect WHAT TEXT PIECE
expect() {
    if [[ $2 != *"$3"* ]]; then
        printf '%s lacks "%s":\n%s\n' "$1" "$3" "$2" >&2
        exit 1
    fi
}

probe man >probe.1
page=$(groff -man -ww -Tascii -P-cbou -rHY=0 -rLL=200n probe.1 2>warnings)
diff /dev/null warnings
commands=$(probe --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p' | grep -vx help)
expect "the list of commands" "$commands" diff
for command in $commands; do
    part=$(sed -n "/^   probe $command\$/,/^ \{0,3\}[a-zA-Z]/p" <<<"$page")
    for flag in $(probe "$command" -h | sed -n 's/^ \{2,6\}\(-., \)\?\(--[a-z-]\+\).*/\2/p'); do
        expect "the page on $command" "$part" "$flag"
    done
done

probe completions bash >probe.bash
offered=$(bash -c 'source probe.bash
    COMP_WORDS=(probe diff --metric t) COMP_CWORD=3
    _probe probe t --metric
    echo "${COMPREPLY[@]}"')
expect bash "$offered" total

probe completions fish >probe.fish
expect fish "$(fish --no-config -c 'source probe.fish; complete -C "probe diff --fa"')" --fail-above

# zsh completes only in its line editor, which needs a terminal.
probe completions zsh >_probe
cat >type.zsh <<'ZSH'
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload -U compinit; compinit -u -D'
zpty -w shell $'probe diff --fa\t'
zpty -r shell typed '*il-above*'
print -r -- $typed
ZSH
expect zsh "$(timeout 60 zsh -f type.zsh)" il-above
