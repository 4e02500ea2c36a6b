#!/bin/bash
# unpack_debian.sh ARCHITECTURE FOLDER PACKAGE...: unpacks Debian's packages for any processor into a folder.
# apt works on lists of its own, so this needs no root and leaves the machine's packages alone.
set -euo pipefail
mkdir -p "$2"
folder=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial
options=(-qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$scratch/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$scratch")
apt-get "${options[@]}" update
for package in "${@:3}"; do
    # The kernel's package only names the current one.
    [[ $package != linux-image-* ]] ||
        package=$(apt-cache "${options[@]:1}" depends "$package" | sed -n 's/.* Depends: //p')
    apt-get "${options[@]}" download "$package"
done
for package in *.deb; do dpkg-deb --extract "$package" "$folder"; done
