# The baseboard is NVIDIA's, but rails and drives differ by vendor. For your own hosts, start from
# `requal profile capture`. No provisional limit here has been measured with requal.
version: 1
name: hgx-h100
description: HGX with 8 H100 SXM5, 4 NVSwitches, 8 rails of 400 Gb/s and 8 NVMe drives.
parts:
  gpu:
    count: 8
    pci_ids: ["10de:2330"]
    pcie_width: 16
  nvswitch:
    count: 4
    pci_ids: ["10de:22a3"]
  hca:
    count: 8
    pci_ids: ["15b3:1021"]
    pcie_speed: 32 GT/s
    pcie_width: 16
  drive:
    count: 8
limits:
  - {check: ib-port, figure: rate, min: 400 Gb/s, source: the rail's nominal rate}
  - {check: ib-port, figure: width, min: 4, source: the rail's nominal width}
  - check: ib-bandwidth
    figure: write_bandwidth
    min: 320 Gb/s
    provisional: true
    source: Azure publishes 360 to 380 Gb/s, Together 320
  - check: ib-bandwidth
    figure: read_bandwidth
    min: 280 Gb/s
    provisional: true
    source: 70% of the nominal rate
  - check: ib-bandwidth
    figure: link_errors
    max: 10
    provisional: true
    source: a healthy rail counts none in a few seconds
  - check: ib-latency
    figure: write_latency
    max: 5 us
    provisional: true
    source: Oracle's limit
  - check: storage-smart
    figure: wear
    max: 100 %
    source: the drive's rated endurance
  - check: storage-throughput
    figure: sequential_read
    min: 1.25 GiB/s
    provisional: true
    source: an eighth of Together's limit for all drives
  - check: storage-throughput
    figure: sequential_write
    min: 640 MiB/s
    provisional: true
    source: an eighth of Together's limit for all drives
  - check: storage-together
    figure: total_read
    min: 10 GiB/s
    provisional: true
    source: Together's limit
  - check: storage-together
    figure: total_write
    min: 5 GiB/s
    provisional: true
    source: Together's limit
end: true
