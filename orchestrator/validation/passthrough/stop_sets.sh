#!/bin/sh
# Stops the md and LVM devices that are named, in order. The kernel refuses one that is open.
PATH=$PATH:/usr/sbin:/sbin
for name; do
  folder=/sys/class/block/$name
  [ -e "$folder" ] || continue
  case $name in
    dm-*) dmsetup remove --retry -- "$(cat "$folder/dm/name")" ;;
    *) mdadm --stop "/dev/$name" ;;
  esac </dev/null || exit 1
done
