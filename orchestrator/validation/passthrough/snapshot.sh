#!/bin/sh
# Prints the files that tell what libvirt cannot, and changes nothing. Each line is a path, a NUL and
# one line of that file. A path that ends in # has its bytes in hex, and one in @ a link's target.
cd "${1:-/}" || exit 1
export LC_ALL=C

text() { grep -asHZ '' "$@"; }
say() { printf '%s\0%s\n' "$1" "$2"; }
names() { for path; do [ ! -e "$path" ] || say "$path" ""; done; }
links() { for path; do [ ! -e "$path" ] || say "$path@" "$(readlink -f "$path")"; done; }
bytes() { [ ! -r "$1" ] || say "$1#" "$(timeout 5 od -An -v -tx1 -N4096 "$1" | tr -d ' \n')"; }

text proc/meminfo proc/swaps proc/net/route proc/net/ipv6_route proc/self/mountinfo
for name in product_serial product_name bios_version; do text sys/class/dmi/id/$name; done
text sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list sys/devices/system/node/node*/meminfo
text sys/module/nvidia_drm/parameters/modeset

pci=sys/bus/pci/devices
for name in vendor device class current_link_speed current_link_width resource boot_vga \
  aer_dev_fatal aer_dev_nonfatal; do
  text $pci/*/$name
done
text sys/bus/pci/slots/*/address
names $pci/*/net/* $pci/*/virtfn0 $pci/*/infiniband_verbs/* $pci/*/infiniband_mad/*
for device in "$pci"/*; do
  read -r class <"$device/class" || continue
  read -r vendor <"$device/vendor"
  case $class in 0x0604* | 0x0680* | 0x02* | 0x03* | 0x0108*) bytes "$device/config" ;; esac
  # Reading another vendor's product data has been known to hang a device.
  [ "$vendor" != 0x15b3 ] || bytes "$device/vpd"
done

for name in address serial model firmware_rev; do text sys/class/nvme/*/$name; done
text sys/class/nvme/*/nvme*/nsid run/udev/data/b[0-9]*
for name in dev size dm/name dm/uuid; do text sys/class/block/*/$name; done
text sys/class/block/nvme*/nvme*/partition sys/class/block/md*/md*/partition
names sys/class/block/*/holders/* sys/class/block/*/slaves/*
names sys/fs/ext4/* sys/fs/xfs/* sys/fs/btrfs/*/devices/* proc/spl/kstat/zfs/*
# An option of a mount can be a password.
grep -asHZo '^[[:space:]]*[^[:space:]]\+' etc/fstab
text etc/crypttab etc/mdadm.conf etc/mdadm/mdadm.conf etc/lvm/devices/system.devices etc/libvirt/storage/*.xml
grep -asHZ '^What *=' etc/systemd/system/*.mount etc/systemd/system/*.swap

for name in node_guid hca_type fw_ver; do text sys/class/infiniband/*/$name; done
for name in state link_layer gids/0; do text sys/class/infiniband/*/ports/*/$name; done
links sys/class/infiniband/*/device
names sys/class/net/*/master sys/class/net/*/upper_*

find proc/[0-9]*/fd -type l -printf '%h %l\n' 2>/dev/null |
  grep -E ' /dev/(nvidia|nvme|ng|dm-|md|infiniband/|vfio/(devices/)?)[a-z0-9-]*$' | sort -u |
  while read -r folder target; do
    pid=${folder#proc/} pid=${pid%/fd} name=${target##*/}
    user="$(cat "proc/$pid/comm") ($pid)"
    say "requal/users/$name" "$user"
    # A program such as SPDK drives a device through VFIO, by its group or by itself.
    for device in sys/kernel/iommu_groups/"$name"/devices/* sys/class/vfio-dev/"$name"/device; do
      [ ! -e "$device" ] || say "requal/users/$(basename "$(readlink -f "$device")")" "$user"
    done
  done
# Takes paths of devices on its input.
used_by() { while read -r target; do say "requal/users/$(basename "$(readlink -m "$target")")" "$1"; done; }
grep -sh '^/dev/' sys/kernel/config/nvmet/subsystems/*/namespaces/*/device_path | used_by "an NVMe-oF target"
grep -sh '^/dev/' sys/kernel/config/target/core/*/*/udev_path | used_by "an iSCSI target"
grep -sh '^/dev/' sys/class/block/loop*/loop/backing_file | used_by "a loop device"
find proc/[0-9]*/ns/mnt -printf '%l %h\n' 2>/dev/null | sort -u -k 1,1 | while read -r _ folder; do
  grep -sho ' /dev/[^ ]* [^ ]*$' "${folder%/ns}/mountinfo"
done | cut -d ' ' -f 2 | sort -u | used_by "a mount in a container"
say requal/user "$(id -u)"
say requal/end ""
