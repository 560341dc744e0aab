# All faults but Xids and SXids.
# `never_muted` is for what does harm while it waits, and for what a part says of its own cells,
# which no pulled cable or reboot brings about.
version: 1
faults:
  gpu-off-the-bus: {severity: critical, fix: migrate, hardware: true, secondary: true,
    checks: [gpu-transfer, gpu-peer, nccl-local, gpu-power], loses_device: true,
    text: "The GPU no longer answers on the PCIe bus. Rebooting a VM does not bring it back."}
  # A bad image or VM does this too, so only its siblings in a test VM make it evidence.
  gpu-not-started: {severity: critical, fix: reboot, secondary: true,
    text: "The driver could not set the GPU up."}
  pcie-fatal-error: {severity: critical, fix: migrate, hardware: true, follows: [xid-79, gpu-off-the-bus, drive-failed],
    checks: [gpu-transfer, ib-bandwidth, storage-together],
    text: "A PCIe link had a fatal error."}
  pcie-uncorrected-error: {hardware: true, times: 10, within: 1 h,
    follows: [xid-79, gpu-off-the-bus, drive-failed, pcie-fatal-error],
    checks: [gpu-transfer, ib-bandwidth, storage-together],
    text: "A PCIe request failed, and its link went on working."}
  pcie-corrected-errors: {hardware: true, times: 100, within: 1 h, quiet: true,
    checks: [gpu-transfer, ib-bandwidth, storage-together],
    text: "A PCIe link keeps correcting errors."}
  hca-link-narrow: {severity: critical, fix: migrate, hardware: true,
    checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA's PCIe link trained with fewer lanes than it has."}
  hca-link-slow: {checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA's PCIe link trained at less than its speed, which may be all that its slot has."}
  hca-failed: {severity: critical, fix: migrate, hardware: true,
    checks: [ib-payload, ib-bandwidth, ib-peer], loses_device: true,
    text: "The HCA's firmware has stopped, or has reported a fatal error."}
  hca-command-timeout: {checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA did not answer a command in time."}
  hca-hot: {checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA or its transceiver is too hot."}
  hca-cable-error: {checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA refuses its cable or transceiver."}
  hca-underpowered: {severity: info, checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "The HCA's slot offers less power than the card asks for."}
  rail-flapping: {severity: critical, fix: migrate, hardware: true, times: 3, within: 12 h, quiet: true,
    grace: 10 min,
    checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A rail keeps losing its link."}
  memory-uncorrected-error: {severity: critical, fix: migrate, hardware: true,
    checks: [host-memory], never_muted: true,
    text: "The host's memory had an error that ECC could not correct."}
  memory-corrected-errors: {hardware: true, times: 10, within: 1 d, quiet: true,
    checks: [host-memory], never_muted: true,
    text: "ECC keeps correcting errors in the host's memory."}
  machine-check: {severity: critical, fix: migrate, hardware: true, follows: memory-uncorrected-error,
    checks: [host-memory, host-cpu],
    text: "The CPU or the firmware reported an error that it could not correct."}
  machine-check-recovered: {follows: [memory-uncorrected-error, pcie-uncorrected-error, pcie-fatal-error],
    checks: [host-memory, host-cpu],
    text: "The firmware reported an uncorrected error that the host survived."}
  machine-check-corrected: {times: 10, within: 1 d, quiet: true, follows: [memory-corrected-errors, pcie-corrected-errors],
    checks: [host-memory, host-cpu],
    text: "The CPU or the firmware keeps correcting errors."}
  drive-failed: {severity: critical, fix: migrate, hardware: true,
    checks: [storage-verify, storage-throughput], loses_device: true,
    text: "A drive stopped answering, and a reset did not bring it back."}
  drive-reset: {checks: [storage-verify, storage-throughput],
    text: "A drive stopped answering, and was reset."}
  drive-media-error: {hardware: true, checks: [storage-verify, storage-throughput], never_muted: true,
    text: "A drive could not read or write a block."}
  io-error: {follows: [drive-failed, drive-media-error, filesystem-read-only, xfs-shutdown],
    checks: [storage-verify, storage-throughput],
    text: "A block device failed a read or a write."}
  filesystem-read-only: {severity: critical, fix: reprovision, follows: [drive-failed, drive-media-error],
    checks: [storage-verify, storage-throughput],
    text: "A filesystem met an error, and went read-only."}
  xfs-shutdown: {severity: critical, fix: reprovision, follows: [drive-failed, drive-media-error],
    checks: [storage-verify, storage-throughput],
    text: "An XFS filesystem met an error, and shut itself down."}
  # The kernel reports only ten, so silence is no recovery.
  hung-task: {fix: reboot, times: 3, within: 15 min, latches: true,
    follows: [drive-failed, hca-failed, xid-79, xid-119, xid-120],
    text: "A task has been stuck in the kernel for minutes."}
  soft-lockup: {fix: reboot, times: 3, within: 12 h, follows: [xid-79, xid-119, xid-120],
    text: "A CPU was stuck in the kernel for tens of seconds."}
  hard-lockup: {severity: critical, fix: reboot, text: "A CPU stopped taking interrupts."}
  kernel-panic: {severity: critical, fix: reboot, secondary: true, follows: [memory-uncorrected-error, pcie-fatal-error],
    text: "The kernel stopped."}
  out-of-memory: {text: "The whole machine ran out of memory, and a process was killed."}
  runtime-restarting: {fix: reboot, times: 5, within: 20 min, quiet: true,
    text: "kubelet or containerd keeps restarting."}
  log-lines-lost: {severity: info,
    text: "The kernel's log was overwritten before it could be read. What it said then is not known."}

  gpu-failed: {severity: critical, fix: migrate, hardware: true, secondary: true,
    checks: [gpu-stress, gpu-power],
    text: "The driver says that the GPU's own records are corrupted, or that it lacks power."}
  gpu-ecc-uncorrected: {severity: critical, fix: reboot, hardware: true, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "The GPU's memory has had an error that ECC could not correct, and the GPU was not reset since."}
  gpu-ecc-corrected: {hardware: true, times: 1000, within: 1 d, quiet: true,
    checks: [gpu-memory], never_muted: true,
    text: "ECC keeps correcting errors in the GPU's memory."}
  gpu-row-remap-pending: {severity: critical, fix: reboot, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "A row of the GPU's memory waits to be replaced by a spare, which takes a reset."}
  gpu-row-remap-failed: {severity: critical, fix: migrate, hardware: true, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "The GPU could not replace a bad row of its memory. No reset mends that."}
  gpu-row-remap-limit: {severity: critical, fix: migrate, hardware: true, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "The GPU has replaced as many bad rows of its memory as NVIDIA allows."}
  gpu-worn: {secondary: true,
    never_muted: true,
    text: "A bank of the GPU's memory has no spare row left, so its next bad row may be one too many."}
  gpu-sram-threshold: {severity: critical, fix: migrate, hardware: true, secondary: true,
    checks: [gpu-memory, gpu-sm], never_muted: true,
    text: "The GPU's SRAM has had more uncorrected errors than NVIDIA allows."}
  gpu-needs-reset: {severity: critical, fix: reboot, secondary: true,
    text: "The driver takes no more work on this GPU until it is reset."}
  gpu-thermal-throttling: {severity: critical, fix: migrate, lasts: 5 min, lull: 2 min, quiet: true,
    checks: [gpu-stress],
    text: "The GPU is slowing itself for heat, and so slows any job that it is part of."}
  gpu-power-brake: {hardware: true, lasts: 5 min, lull: 2 min, quiet: true, follows: power-supply-failed,
    checks: [gpu-stress, gpu-power],
    text: "The host's power supply is holding its GPUs back."}
  gpu-pcie-replays: {severity: critical, fix: migrate, hardware: true, lasts: 5 min, lull: 2 min, quiet: true,
    checks: [gpu-transfer],
    text: "The GPU's PCIe link has to send far more packets again than a sound one does."}
  gpu-nvlink-down: {severity: critical, fix: migrate, hardware: true, secondary: true, lasts: 5 min,
    grace: 10 min, follows: [xid-79, gpu-off-the-bus], checks: [gpu-peer, nccl-local],
    text: "An NVLink that was up has gone down."}
  gpu-nvlink-errors: {hardware: true, times: 1000, within: 1 h, quiet: true, grace: 10 min,
    checks: [gpu-peer, nccl-local],
    text: "The GPU's NVLinks keep correcting errors."}
  gpu-nvlink-ber: {secondary: true,
    checks: [gpu-peer, nccl-local],
    text: "Since it came up, an NVLink has had more bit errors than its error correction could repair."}
  gpu-nvlink-recoveries: {times: 3, within: 12 h, quiet: true, grace: 10 min,
    checks: [gpu-peer, nccl-local],
    text: "An NVLink keeps having to train again."}

  part-off-the-bus: {severity: critical, fix: migrate, hardware: true, secondary: true, lasts: 1 min,
    quiet: true, checks: [gpu-transfer, ib-bandwidth, storage-together], loses_device: true,
    text: "A part that was there at the start of this boot no longer answers on the PCIe bus."}
  pcie-link-narrowed: {severity: critical, fix: migrate, hardware: true, lasts: 5 min,
    checks: [gpu-transfer, ib-bandwidth, storage-together],
    text: "A part's PCIe link has lost lanes."}
  profile-not-met: {severity: critical, fix: migrate, hardware: true, secondary: true,
    text: "A part is missing, or is not as the host's profile has it."}
  rail-down: {severity: critical, fix: migrate, hardware: true, secondary: true, lasts: 4 min,
    grace: 10 min, checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A rail has lost its link."}
  rail-not-active: {lasts: 4 min, grace: 10 min, quiet: true,
    checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A rail has its link, and no subnet manager has set it going."}
  rail-degraded: {severity: critical, fix: migrate, hardware: true, lasts: 5 min, grace: 10 min,
    checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A rail runs at less than its rate."}
  rail-errors: {hardware: true, times: 100, within: 1 h, quiet: true, grace: 10 min,
    checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A rail's link keeps counting errors."}
  fabric-link-gone: {hardware: true, checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A scan of the fabric does not find a rail's link."}
  fabric-link-slow: {hardware: true, checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A scan of the fabric finds a rail's link narrower or slower than its like."}
  fabric-link-errors: {hardware: true, checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A scan of the fabric finds errors or a weak signal at either end of a rail's cable."}
  fabric-miscabled: {hardware: true, checks: [ib-peer],
    text: "A rail is cabled to the wrong switch or port."}
  drive-warning: {severity: critical, fix: migrate, hardware: true,
    checks: [storage-verify, storage-throughput], never_muted: true,
    text: "A drive says that it is failing."}
  drive-hot: {checks: [storage-verify, storage-throughput],
    text: "A drive is outside its range of temperature."}
  drive-worn: {checks: [storage-verify, storage-throughput], never_muted: true,
    text: "A drive is near the end of its rated endurance."}
  version-drift: {text: "Parts of one model have different firmware."}

  disk-pressure: {lasts: 5 min, quiet: true, text: "A filesystem that the node needs is nearly full."}
  memory-pressure: {fix: reboot, lasts: 5 min, quiet: true, text: "The machine has almost no memory left."}
  pid-pressure: {fix: reboot, lasts: 5 min, quiet: true, text: "The machine has almost no process ids left."}

  coolant-leak: {severity: critical, fix: migrate, hardware: true, never_muted: true,
    text: "A sensor has found coolant."}
  pump-failed: {severity: critical, fix: migrate, hardware: true, lasts: 5 min,
    checks: [gpu-stress],
    text: "A coolant pump has failed."}
  host-overheating: {severity: critical, fix: migrate, hardware: true, lasts: 5 min,
    follows: [fan-failed, pump-failed], checks: [gpu-stress], never_muted: true,
    text: "A temperature is past the BMC's critical limit."}
  fan-failed: {hardware: true, checks: [gpu-stress],
    text: "A fan has failed."}
  power-supply-failed: {hardware: true, checks: [gpu-stress, gpu-power],
    text: "A power supply has failed, or has lost its feed."}
  redundancy-lost: {hardware: true, follows: [fan-failed, pump-failed, power-supply-failed],
    text: "One more failed fan, pump or power supply may stop the host."}
  sensor-critical: {text: "A sensor of the BMC is in a critical state."}
  sensor-warning: {severity: info, text: "A sensor of the BMC is past its first limit."}
  bmc-critical-event: {follows: [coolant-leak, fan-failed, pump-failed, power-supply-failed, host-overheating],
    text: "The BMC logged a critical event."}
  bmc-warning: {severity: info, text: "The BMC logged a warning."}

  # What schedulers and other monitors say.
  preflight-failed: {severity: critical, fix: migrate, hardware: true,
    checks: [gpu-memory, gpu-sm, gpu-stress, nccl-local, ib-payload],
    text: "A GPU or a rail failed the verified load before a job."}
  preflight-inconclusive: {text: "The verified load before a job could not show that the node is sound."}
  preflight-stops-jobs: {severity: critical, fix: reboot,
    text: "The verified load has kept two jobs from starting, and shown no fault."}
  node-not-ready: {lasts: 5 min, text: "The scheduler has lost touch with the node, which alone is no evidence."}
  node-drained-by-others: {severity: info, text: "Someone else has cordoned or drained the node, or set it down."}
  kernel-deadlock: {severity: critical, fix: reboot, lasts: 5 min, text: "A detector on the node says that its kernel is stuck."}
  host-unreachable: {lasts: 5 min, text: "The host does not answer, which alone is no evidence."}
  outside-alert: {lasts: 5 min, text: "Another monitor has raised an alert that the policy gives no meaning."}
  repeated-warnings: {text: "The node keeps raising warnings, each of which calls for no repair."}
  port-outlier: {checks: [ib-payload, ib-bandwidth, ib-peer],
    text: "A port counts far more errors than those of its peers."}
end: true
