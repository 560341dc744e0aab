version: 1
name: revalidate
description: What a host must pass to join the pool.
every_part: true
checks:
  - inventory
  - ib-port
  - ib-payload
  - ib-bandwidth
  - ib-latency
  - storage-smart
  # Verifying comes first: it fills the range that the other two read, and a drive answers reads
  # of unwritten blocks without touching its flash.
  - storage-verify
  - storage-throughput
  - storage-together
  - host-cpu
  - host-memory
end: true
