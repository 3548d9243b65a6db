#!/bin/sh
# The kernel cache, in every state that a shared home directory leaves it in.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
backend=$(for name in cuda hip opencl; do ! is_available $name || echo $name; done | head -n 1)
[ -n "$backend" ] || skip_all "no backend here compiles kernels"
export POCL_CACHE_DIR="$XDG_CACHE_HOME/pocl" # its own, which keeps compiling again quick

solve() { "$builddir/tests/suite/suite" "$backend" "cache_dir=$PWD/$1" stages_pad_convolve_unpad; }
listing() { ls -il --full-time "$1"; }
entries() { find "$1" -name 'kernel-*' -type f; }
is_untouched_by_a_solve() { listing "$1" >before && solve "$1" && listing "$1" | diff before -; }
is_mended_by_a_solve() { solve "$1" && is_untouched_by_a_solve "$1" && [ -z "$(find "$1" -type f -size -2)" ]; }

check "an empty cache" solve good
check "is filled" test "$(entries good | wc -l)" -ge 4
check "a hit writes nothing" is_untouched_by_a_solve good

cp -Rp good spoiled
k=0
for entry in $(entries spoiled); do
    case $((k % 4)) in
    0) : >"$entry" ;;
    1) truncate -s -100 "$entry" ;;
    2) printf 'spoiled' | dd of="$entry" bs=1 seek=$(($(wc -c <"$entry") - 500)) conv=notrunc 2>/dev/null ;;
    3) printf '\377\377\377\377\377\377' | dd of="$entry" bs=1 seek=17 conv=notrunc 2>/dev/null ;;
    esac
    k=$((k + 1))
done
check "empty, cut and corrupt entries are replaced" is_mended_by_a_solve spoiled

on_a_full_disk() { LD_PRELOAD=$builddir/tests/.libs/libfull_disk.so solve full && [ -z "$(entries full)" ]; }
check "a full disk leaves nothing half written" on_a_full_disk
LD_PRELOAD=$builddir/tests/.libs/libfull_disk.so DIE_IN_MID_WRITE=1 solve killed >/dev/null 2>&1
check "a writer can be killed in mid-write" test "$(entries killed | wc -l)" -eq 1
check "which harms nobody" is_mended_by_a_solve killed

: >file
check "a place that cannot be made" solve file/cache
mkdir -m 500 read-only
check "a place that cannot be written" solve read-only
check "no HOME" env -u HOME -u XDG_CACHE_HOME "$builddir/tests/suite/suite" "$backend" stages_pad_convolve_unpad
is_off() { solve off,cache=0 && [ ! -e off ]; }
check "turned off" is_off

is_never_opened() { chmod "$1" "$2" && touch -a -d 2001-01-01 shared/* && solve shared && [ -z "$(find shared -type f -atime -1 ! -newer mark)" ]; }
cp -Rp good shared && touch mark
check "a directory that others can write is not read" is_never_opened 777 shared
chmod 700 shared && chmod 666 shared/*
check "nor is a file" is_never_opened 700 shared

is_bounded() { cp -Rp good old && touch -d 2001-01-01 old/* && rm "$(entries old | head -n 1)" && solve old,cache_limit=1000 && [ "$(entries old | wc -l)" -eq 1 ]; }
check "old entries make way at the size bound" is_bounded

all_at_once() {
    for k in $(seq 32); do solve crowded >"log$k" 2>&1 & done
    wait
    [ "$(cat log* | grep -c '^ok 1 ')" -eq 32 ] && [ "$(entries crowded | wc -l)" -eq "$(entries good | wc -l)" ]
}
check "32 processes at once" all_at_once
finish
