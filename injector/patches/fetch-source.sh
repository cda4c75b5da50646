#!/usr/bin/env bash
# Unpacks a Debian source package: fetch-source.sh PACKAGE VERSION DIR
# The deb-src list is derived from the machine's own and kept beside DIR, so
# this needs no root and edits nothing in the system.
set -euo pipefail

package=$1 version=$2 target=$3
private=$(dirname "$target")/apt-$package

fail() {
    echo "cannot get Debian's source package $package $version: $1" >&2
    exit 1
}

command -v apt-get >/dev/null || fail "this system has no apt-get"
rm -rf "$private"
mkdir -p "$private"/{lists/partial,cache,download}
private=$(realpath "$private")

# shellcheck disable=SC2016 # apt expands these fields
apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' \
    'Component: main' 'Identifier: Packages' |
    awk '$2 ~ /^bookworm(-updates|-security)?$/ { print "deb-src", $0, "main" }' |
    sort -u >"$private/sources.list"
[ -s "$private/sources.list" ] || fail "apt has no Debian 12 source configured"

apt=(apt-get -qq -o Dir::Etc::sourceparts=-
    -o "Dir::Etc::sourcelist=$private/sources.list"
    -o "Dir::State::lists=$private/lists" -o "Dir::Cache=$private/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)
"${apt[@]}" update || fail "apt-get update failed"
(cd "$private/download" && "${apt[@]}" source --download-only "$package") ||
    fail "apt-get source failed"

descriptions=("$private/download/${package}_$version"-*.dsc)
[ -f "${descriptions[0]}" ] || fail "the archive has another version"
rm -rf "$target"
dpkg-source --no-check --no-copy -x "${descriptions[0]}" "$target" >/dev/null 2>&1 ||
    fail "dpkg-source could not unpack it"
rm -rf "$private"
