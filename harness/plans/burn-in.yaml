version: 1
name: burn-in
description: About three hours of fabric, drive, CPU and memory load, for new or repaired hardware.
every_part: true
checks:
  - inventory
  - ib-port
  - {check: ib-payload, duration: 1 h}
  - {check: ib-bandwidth, duration: 6 min}
  - ib-latency
  - storage-smart
  - {check: storage-verify, duration: 1 h}
  - {check: storage-throughput, duration: 5 min}
  - {check: storage-together, duration: 15 min}
  - {check: host-cpu, duration: 15 min}
  - {check: host-memory, duration: 45 min, size: 64 TiB}
end: true
