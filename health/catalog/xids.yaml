# The codes and mnemonics are NVIDIA's, as of October 2025. One with no text is not in use. NVIDIA has
# published no action for 162 to 176, so those are guesses from their names.
version: 1
xids:
  1: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_FIFO_METHOD}
  2: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_SW_METHOD}
  3: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_UNK_METHOD}
  4: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_CHANNEL_BUSY}
  5: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_RUNOUT_OVERFLOW}
  6: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_PARSE_ERR}
  7: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_PTE_ERR}
  8: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_IDLE_TIMEOUT, severity: warning,
    text: "A channel stopped making progress, and the driver ended its work."}
  9: {mnemonic: ROBUST_CHANNEL_GR_ERROR_INSTANCE}
  10: {mnemonic: ROBUST_CHANNEL_GR_ERROR_SINGLE_STEP}
  11: {mnemonic: ROBUST_CHANNEL_GR_ERROR_MISSING_HW, severity: info,
    text: "A program sent a command that this GPU has no unit for."}
  12: {mnemonic: ROBUST_CHANNEL_GR_ERROR_SW_METHOD}
  13: {mnemonic: ROBUST_CHANNEL_GR_EXCEPTION, severity: info,
    text: "A kernel faulted, as by an address out of range. It is the program's bug, unless it follows one GPU from job to job."}
  14: {mnemonic: ROBUST_CHANNEL_FAKE_ERROR}
  15: {mnemonic: ROBUST_CHANNEL_SCANLINE_TIMEOUT}
  16: {mnemonic: ROBUST_CHANNEL_VBLANK_CALLBACK_TIMEOUT}
  17: {mnemonic: ROBUST_CHANNEL_PARAMETER_ERROR}
  18: {mnemonic: ROBUST_CHANNEL_BUS_MASTER_TIMEOUT_ERROR}
  19: {mnemonic: ROBUST_CHANNEL_DISP_MISSED_NOTIFIER}
  20: {mnemonic: ROBUST_CHANNEL_MPEG_ERROR_SW_METHOD}
  21: {mnemonic: ROBUST_CHANNEL_ME_ERROR_SW_METHOD}
  22: {mnemonic: ROBUST_CHANNEL_VP_ERROR_SW_METHOD}
  23: {mnemonic: ROBUST_CHANNEL_RC_LOGGING_ENABLED}
  24: {mnemonic: ROBUST_CHANNEL_GR_SEMAPHORE_TIMEOUT}
  25: {mnemonic: ROBUST_CHANNEL_GR_ILLEGAL_NOTIFY, severity: info,
    text: "A program sent the graphics engine an invalid request."}
  26: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_FBISTATE_TIMEOUT}
  27: {mnemonic: ROBUST_CHANNEL_VP_ERROR}
  28: {mnemonic: ROBUST_CHANNEL_VP2_ERROR}
  29: {mnemonic: ROBUST_CHANNEL_BSP_ERROR}
  30: {mnemonic: ROBUST_CHANNEL_BAD_ADDR_ACCESS}
  31: {mnemonic: ROBUST_CHANNEL_FIFO_ERROR_MMU_ERR_FLT, severity: info,
    text: "A kernel touched memory that it had not mapped. It is the program's bug, unless it follows one GPU from job to job."}
  32: {mnemonic: ROBUST_CHANNEL_PBDMA_ERROR, severity: info,
    text: "A stream of commands arrived malformed, from the program or, rarely, through a poor PCIe link."}
  33: {mnemonic: ROBUST_CHANNEL_SEC_ERROR}
  34: {mnemonic: ROBUST_CHANNEL_MSVLD_ERROR}
  35: {mnemonic: ROBUST_CHANNEL_MSPDEC_ERROR}
  36: {mnemonic: ROBUST_CHANNEL_MSPPP_ERROR}
  37: {mnemonic: ROBUST_CHANNEL_FECS_ERR_UNIMP_FIRMWARE_METHOD, severity: warning,
    text: "The driver asked the context-switch firmware for something that it does not have."}
  38: {mnemonic: ROBUST_CHANNEL_FECS_ERR_WATCHDOG_TIMEOUT, severity: warning,
    text: "The context-switch firmware missed its watchdog once."}
  39: {mnemonic: ROBUST_CHANNEL_CE0_ERROR, severity: warning,
    text: "Copy engine 0 faulted in a program's work; restart the program."}
  40: {mnemonic: ROBUST_CHANNEL_CE1_ERROR, severity: warning,
    text: "Copy engine 1 faulted in a program's work; restart the program."}
  41: {mnemonic: ROBUST_CHANNEL_CE2_ERROR, severity: warning,
    text: "Copy engine 2 faulted in a program's work; restart the program."}
  42: {mnemonic: ROBUST_CHANNEL_VIC_ERROR}
  43: {mnemonic: ROBUST_CHANNEL_RESETCHANNEL_VERIF_ERROR, severity: info,
    text: "The driver ended a program's work after the program's own fault."}
  44: {mnemonic: ROBUST_CHANNEL_GR_FAULT_DURING_CTXSW, severity: info,
    text: "The graphics engine faulted while it changed from one program to another."}
  45: {mnemonic: ROBUST_CHANNEL_PREEMPTIVE_REMOVAL, severity: info, secondary: true,
    follows: [xid-79, gpu-off-the-bus],
    text: "The driver cleared a program's work away, because the program was killed or another error came first."}
  46: {mnemonic: ROBUST_CHANNEL_GPU_TIMEOUT_ERROR, severity: critical, fix: reboot,
    text: "The GPU stopped answering the driver."}
  47: {mnemonic: ROBUST_CHANNEL_NVENC0_ERROR}
  48: {mnemonic: ROBUST_CHANNEL_GPU_ECC_DBE, severity: critical, fix: reboot, hardware: true,
    checks: [gpu-memory], never_muted: true,
    text: "GPU memory had an error that ECC could not correct. A reset takes the row out of use."}
  49: {mnemonic: SILENT_RUNNING_CONSTANT_LEVEL_SET_BY_REGISTRY}
  50: {mnemonic: SILENT_RUNNING_LEVEL_TRANSITION_DUE_TO_RC_ERROR}
  51: {mnemonic: SILENT_RUNNING_STRESS_TEST_FAILURE}
  52: {mnemonic: SILENT_RUNNING_LEVEL_TRANS_DUE_TO_TEMP_RISE}
  53: {mnemonic: SILENT_RUNNING_TEMP_REDUCED_CLOCKING}
  54: {mnemonic: SILENT_RUNNING_PWR_REDUCED_CLOCKING, severity: critical, fix: migrate, hardware: true,
    text: "The GPU lacks auxiliary power; check its cables and seating."}
  55: {mnemonic: SILENT_RUNNING_TEMPERATURE_READ_ERROR}
  56: {mnemonic: DISPLAY_CHANNEL_EXCEPTION}
  57: {mnemonic: FB_LINK_TRAINING_FAILURE_ERROR}
  58: {mnemonic: FB_MEMORY_ERROR}
  59: {mnemonic: PMU_ERROR}
  60: {mnemonic: ROBUST_CHANNEL_SEC2_ERROR, severity: warning,
    text: "The security processor reported an error in a program's work."}
  61: {mnemonic: PMU_BREAKPOINT}
  62: {mnemonic: PMU_HALT_ERROR, severity: critical, fix: reboot,
    text: "The GPU's power-management processor has halted."}
  63: {mnemonic: INFOROM_DRAM_RETIREMENT_EVENT, severity: warning, fix: reboot, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "A row of GPU memory was marked for replacement, which takes effect at the next reset."}
  64: {mnemonic: INFOROM_DRAM_RETIREMENT_FAILURE, severity: critical, fix: migrate, hardware: true,
    checks: [gpu-memory], never_muted: true,
    text: "A bad row of GPU memory could not be replaced. No reset mends this."}
  65: {mnemonic: ROBUST_CHANNEL_NVENC1_ERROR}
  66: {mnemonic: ROBUST_CHANNEL_FECS_ERR_REG_ACCESS_VIOLATION, severity: warning,
    text: "The context-switch firmware was refused a register."}
  67: {mnemonic: ROBUST_CHANNEL_FECS_ERR_VERIF_VIOLATION, severity: warning,
    text: "The context-switch firmware failed a check of its own."}
  68: {mnemonic: ROBUST_CHANNEL_NVDEC0_ERROR, severity: warning,
    text: "Video decoder 0 faulted in a program's work; restart the program."}
  69: {mnemonic: ROBUST_CHANNEL_GR_CLASS_ERROR, severity: info,
    text: "A program gave the graphics engine a command of the wrong class."}
  70: {mnemonic: ROBUST_CHANNEL_CE3_ERROR, severity: warning,
    text: "Copy engine 3 faulted in a program's work; restart the program."}
  71: {mnemonic: ROBUST_CHANNEL_CE4_ERROR, severity: warning,
    text: "Copy engine 4 faulted in a program's work; restart the program."}
  72: {mnemonic: ROBUST_CHANNEL_CE5_ERROR, severity: warning,
    text: "Copy engine 5 faulted in a program's work; restart the program."}
  73: {mnemonic: ROBUST_CHANNEL_NVENC2_ERROR}
  74: {mnemonic: NVLINK_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "An NVLink failed, at this GPU or at its far end."}
  75: {mnemonic: ROBUST_CHANNEL_CE6_ERROR, severity: warning,
    text: "Copy engine 6 faulted in a program's work; restart the program."}
  76: {mnemonic: ROBUST_CHANNEL_CE7_ERROR, severity: warning,
    text: "Copy engine 7 faulted in a program's work; restart the program."}
  77: {mnemonic: ROBUST_CHANNEL_CE8_ERROR, severity: warning,
    text: "Copy engine 8 faulted in a program's work; restart the program."}
  78: {mnemonic: VGPU_START_ERROR, severity: warning,
    text: "A virtual GPU could not start, since the host's and the guest's software do not match."}
  79: {mnemonic: ROBUST_CHANNEL_GPU_HAS_FALLEN_OFF_THE_BUS, severity: critical, fix: migrate, hardware: true,
    checks: [gpu-transfer, gpu-peer, nccl-local, gpu-power], loses_device: true,
    text: "The GPU no longer answers on the PCIe bus. Rebooting a VM does not bring it back."}
  80: {mnemonic: PBDMA_PUSHBUFFER_CRC_MISMATCH, severity: info,
    text: "A buffer of commands failed its checksum."}
  81: {mnemonic: ROBUST_CHANNEL_VGA_SUBSYSTEM_ERROR}
  82: {mnemonic: ROBUST_CHANNEL_NVJPG0_ERROR, severity: warning,
    text: "JPEG decoder 0 faulted in a program's work; restart the program."}
  83: {mnemonic: ROBUST_CHANNEL_NVDEC1_ERROR, severity: warning,
    text: "Video decoder 1 faulted in a program's work; restart the program."}
  84: {mnemonic: ROBUST_CHANNEL_NVDEC2_ERROR, severity: warning,
    text: "Video decoder 2 faulted in a program's work; restart the program."}
  85: {mnemonic: ROBUST_CHANNEL_CE9_ERROR, severity: warning,
    text: "Copy engine 9 faulted in a program's work; restart the program."}
  86: {mnemonic: ROBUST_CHANNEL_OFA0_ERROR, severity: warning,
    text: "Optical-flow engine 0 faulted in a program's work; restart the program."}
  87: {mnemonic: NVTELEMETRY_DRIVER_REPORT}
  88: {mnemonic: ROBUST_CHANNEL_NVDEC3_ERROR, severity: warning,
    text: "Video decoder 3 faulted in a program's work; restart the program."}
  89: {mnemonic: ROBUST_CHANNEL_NVDEC4_ERROR, severity: warning,
    text: "Video decoder 4 faulted in a program's work; restart the program."}
  90: {mnemonic: LTC_ERROR}
  91: {mnemonic: RESERVED_XID}
  92: {mnemonic: EXCESSIVE_SBE_INTERRUPTS, severity: warning,
    checks: [gpu-memory], never_muted: true,
    text: "ECC is correcting errors in GPU memory at a high rate."}
  93: {mnemonic: INFOROM_ERASE_LIMIT_EXCEEDED, severity: info,
    text: "The GPU's record of errors has been rewritten more often than it is rated for."}
  94: {mnemonic: ROBUST_CHANNEL_CONTAINED_ERROR, severity: warning, hardware: true,
    checks: [gpu-memory], never_muted: true,
    text: "A memory error was confined to one program, which must be restarted. The others are unharmed."}
  95: {mnemonic: ROBUST_CHANNEL_UNCONTAINED_ERROR, severity: critical, fix: reboot, hardware: true,
    checks: [gpu-memory], never_muted: true,
    text: "A memory error could not be confined, so every program on the GPU may be affected."}
  96: {mnemonic: ROBUST_CHANNEL_NVDEC5_ERROR, severity: warning,
    text: "Video decoder 5 faulted in a program's work; restart the program."}
  97: {mnemonic: ROBUST_CHANNEL_NVDEC6_ERROR, severity: warning,
    text: "Video decoder 6 faulted in a program's work; restart the program."}
  98: {mnemonic: ROBUST_CHANNEL_NVDEC7_ERROR, severity: warning,
    text: "Video decoder 7 faulted in a program's work; restart the program."}
  99: {mnemonic: ROBUST_CHANNEL_NVJPG1_ERROR, severity: warning,
    text: "JPEG decoder 1 faulted in a program's work; restart the program."}
  100: {mnemonic: ROBUST_CHANNEL_NVJPG2_ERROR, severity: warning,
    text: "JPEG decoder 2 faulted in a program's work; restart the program."}
  101: {mnemonic: ROBUST_CHANNEL_NVJPG3_ERROR, severity: warning,
    text: "JPEG decoder 3 faulted in a program's work; restart the program."}
  102: {mnemonic: ROBUST_CHANNEL_NVJPG4_ERROR, severity: warning,
    text: "JPEG decoder 4 faulted in a program's work; restart the program."}
  103: {mnemonic: ROBUST_CHANNEL_NVJPG5_ERROR, severity: warning,
    text: "JPEG decoder 5 faulted in a program's work; restart the program."}
  104: {mnemonic: ROBUST_CHANNEL_NVJPG6_ERROR, severity: warning,
    text: "JPEG decoder 6 faulted in a program's work; restart the program."}
  105: {mnemonic: ROBUST_CHANNEL_NVJPG7_ERROR, severity: warning,
    text: "JPEG decoder 7 faulted in a program's work; restart the program."}
  106: {mnemonic: SMBPBI_TEST_MESSAGE, severity: info,
    text: "The BMC sent a test message."}
  107: {mnemonic: SMBPBI_TEST_MESSAGE_SILENT, severity: info,
    text: "The BMC sent a silent test message."}
  108: {mnemonic: NVLINK_REMOTE_TRANSLATION_ERROR}
  109: {mnemonic: ROBUST_CHANNEL_CTXSW_TIMEOUT_ERROR, severity: critical, fix: reboot,
    text: "The GPU took too long to change from one program to another."}
  110: {mnemonic: SEC_FAULT_ERROR, severity: critical, fix: reboot,
    text: "The GPU locked itself after a security fault."}
  111: {mnemonic: BUNDLE_ERROR_EVENT}
  112: {mnemonic: DISP_SUPERVISOR_ERROR}
  113: {mnemonic: DP_LT_FAILURE}
  114: {mnemonic: HEAD_RG_UNDERFLOW}
  115: {mnemonic: CORE_CHANNEL_REGS}
  116: {mnemonic: WINDOW_CHANNEL_REGS}
  117: {mnemonic: CURSOR_CHANNEL_REGS}
  118: {mnemonic: HEAD_REGS}
  119: {mnemonic: GSP_RPC_TIMEOUT, severity: critical, fix: reboot,
    text: "The GPU's system processor did not answer the driver in time. The program that is named only met the fault."}
  120: {mnemonic: GSP_ERROR, severity: critical, fix: reboot,
    text: "The GPU's system processor crashed."}
  121: {mnemonic: C2C_ERROR, severity: warning,
    text: "The link between the CPU and the GPU corrected an error."}
  122: {mnemonic: SPI_PMU_RPC_READ_FAIL}
  123: {mnemonic: SPI_PMU_RPC_WRITE_FAIL}
  124: {mnemonic: SPI_PMU_RPC_ERASE_FAIL}
  125: {mnemonic: INFOROM_FS_ERROR}
  126: {mnemonic: ROBUST_CHANNEL_CE10_ERROR, severity: warning,
    text: "Copy engine 10 faulted in a program's work; restart the program."}
  127: {mnemonic: ROBUST_CHANNEL_CE11_ERROR, severity: warning,
    text: "Copy engine 11 faulted in a program's work; restart the program."}
  128: {mnemonic: ROBUST_CHANNEL_CE12_ERROR, severity: warning,
    text: "Copy engine 12 faulted in a program's work; restart the program."}
  129: {mnemonic: ROBUST_CHANNEL_CE13_ERROR, severity: warning,
    text: "Copy engine 13 faulted in a program's work; restart the program."}
  130: {mnemonic: ROBUST_CHANNEL_CE14_ERROR, severity: warning,
    text: "Copy engine 14 faulted in a program's work; restart the program."}
  131: {mnemonic: ROBUST_CHANNEL_CE15_ERROR, severity: warning,
    text: "Copy engine 15 faulted in a program's work; restart the program."}
  132: {mnemonic: ROBUST_CHANNEL_CE16_ERROR, severity: warning,
    text: "Copy engine 16 faulted in a program's work; restart the program."}
  133: {mnemonic: ROBUST_CHANNEL_CE17_ERROR, severity: warning,
    text: "Copy engine 17 faulted in a program's work; restart the program."}
  134: {mnemonic: ROBUST_CHANNEL_CE18_ERROR, severity: warning,
    text: "Copy engine 18 faulted in a program's work; restart the program."}
  135: {mnemonic: ROBUST_CHANNEL_CE19_ERROR, severity: warning,
    text: "Copy engine 19 faulted in a program's work; restart the program."}
  136: {mnemonic: ALI_TRAINING_FAIL, severity: critical, fix: reboot, hardware: true,
    text: "An NVLink failed to train."}
  137: {mnemonic: NVLINK_PRIV_ERR, severity: warning,
    text: "A program was refused access to another GPU over NVLink."}
  138: {mnemonic: ROBUST_CHANNEL_DLA_ERROR}
  139: {mnemonic: ROBUST_CHANNEL_OFA1_ERROR, severity: warning,
    text: "Optical-flow engine 1 faulted in a program's work; restart the program."}
  140: {mnemonic: UNRECOVERABLE_ECC_ERROR_ESCAPE, severity: critical, fix: reboot, hardware: true,
    checks: [gpu-memory], never_muted: true,
    text: "GPU memory had an uncorrectable error that the driver could not deal with."}
  141: {mnemonic: ROBUST_CHANNEL_FAST_PATH_ERROR, severity: warning,
    text: "A fast path of the driver reported an error that needs no action."}
  142: {mnemonic: ROBUST_CHANNEL_NVENC3_ERROR, severity: warning,
    text: "The fourth video encoder faulted, which NVIDIA asks to hear of."}
  143: {mnemonic: GPU_INIT_ERROR, severity: critical, fix: reboot, hardware: true,
    text: "The GPU failed to start up."}
  144: {mnemonic: NVLINK_SAW_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The SAW unit of an NVLink reported an error. The line says whether it was fatal."}
  145: {mnemonic: NVLINK_RLW_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The RLW unit of an NVLink reported an error. The line says whether it was fatal."}
  146: {mnemonic: NVLINK_TLW_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The TLW unit of an NVLink reported an error. The line says whether it was fatal."}
  147: {mnemonic: NVLINK_TREX_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The TREX unit of an NVLink reported an error. The line says whether it was fatal."}
  148: {mnemonic: NVLINK_NVLPW_CTRL_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The NVLPW control unit of an NVLink reported an error. The line says whether it was fatal."}
  149: {mnemonic: NVLINK_NETIR_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The NETIR unit of an NVLink reported an error. The line says whether it was fatal."}
  150: {mnemonic: NVLINK_MSE_ERROR, severity: critical, fix: migrate, hardware: true,
    follows: [xid-79, gpu-off-the-bus],
    checks: [gpu-peer, nccl-local],
    text: "The MSE unit of an NVLink reported an error. The line says whether it was fatal."}
  151: {mnemonic: ROBUST_CHANNEL_KEY_ROTATION_ERROR, severity: critical, fix: reboot,
    text: "Confidential computing failed to change its keys."}
  152: {mnemonic: ROBUST_CHANNEL_DLA_SMMU_ERROR, severity: warning,
    text: "The deep-learning accelerator had an address fault."}
  153: {mnemonic: ROBUST_CHANNEL_DLA_TIMEOUT, severity: warning,
    text: "The deep-learning accelerator timed out."}
  154: {mnemonic: GPU_RECOVERY_ACTION_CHANGED, severity: info, secondary: true,
    text: "The driver says what the GPU needs after an earlier error."}
  155: {mnemonic: NVLINK_SW_DEFINED_ERROR, severity: critical, fix: reboot,
    checks: [gpu-peer, nccl-local],
    text: "Software took an NVLink down."}
  156: {mnemonic: RESOURCE_RETIREMENT_EVENT, severity: warning, fix: reboot,
    text: "A faulty unit of the GPU was retired, which takes effect at the next reset."}
  157: {mnemonic: RESOURCE_RETIREMENT_FAILURE, severity: warning,
    text: "A faulty unit of the GPU could not be retired, for lack of a spare."}
  158: {mnemonic: GPU_FATAL_TIMEOUT, severity: critical, fix: reboot,
    text: "The GPU timed out, and cannot go on."}
  159: {mnemonic: ROBUST_CHANNEL_CHI_NON_DATA_ERROR, severity: warning,
    text: "The coherent link to the CPU reported an error. Reset the GPU if unified memory or a virtual GPU was in use."}
  160: {mnemonic: CHANNEL_RETIREMENT_EVENT, severity: warning,
    text: "A channel of GPU memory was marked for retirement."}
  161: {mnemonic: CHANNEL_RETIREMENT_FAILURE, severity: warning,
    text: "A channel of GPU memory could not be retired."}
  162: {mnemonic: PSHC_REENGAGED, severity: info,
    text: "The GPU's power smoothing is working again."}
  163: {mnemonic: PSHC_DISENGAGED, severity: info,
    text: "The GPU's power smoothing has been switched off."}
  164: {mnemonic: PSHC_LOW_LIFETIME, severity: warning,
    text: "The GPU's power-smoothing circuit is near the end of its life."}
  165: {mnemonic: PSHC_ZERO_LIFETIME, severity: warning,
    text: "The GPU's power-smoothing circuit is worn out."}
  166: {mnemonic: NVLINK_SECURE_CRYPTO_ERR, severity: warning,
    text: "Encrypted NVLink traffic failed its check."}
  167: {mnemonic: PCIE_FATAL_TIMEOUT, severity: critical, fix: reboot, hardware: true,
    text: "A PCIe request timed out, and the GPU cannot go on."}
  168: {mnemonic: REDUCED_GPU_MEMORY_CAPACITY, severity: warning,
    text: "The GPU is running with less memory than it was built with."}
  169: {mnemonic: SEC2_HALT_ERROR, severity: critical, fix: reboot,
    text: "The GPU's security processor has halted."}
  170: {mnemonic: NVLINK_SECURE_OTHER, severity: warning,
    text: "Secure NVLink reported an error other than one of encryption."}
  171: {mnemonic: UNCORRECTABLE_DRAM_ERROR, severity: critical, fix: reboot, hardware: true, secondary: true,
    checks: [gpu-memory], never_muted: true,
    text: "The uncorrectable error was in the GPU's DRAM."}
  172: {mnemonic: UNCORRECTABLE_SRAM_ERROR, severity: critical, fix: reboot, hardware: true, secondary: true,
    checks: [gpu-memory, gpu-sm], never_muted: true,
    text: "The uncorrectable error was in the GPU's SRAM. See whether its SRAM threshold has been passed."}
  173: {mnemonic: C2C_FATAL_LINK_FAILURE, severity: critical, fix: migrate, hardware: true,
    text: "The link between the CPU and the GPU has failed."}
  174: {mnemonic: ROBUST_CHANNEL_RESETCHANNEL_KILL_PROCESS_SILENT, severity: warning, secondary: true,
    text: "The driver ended a program along with its channel."}
  175: {mnemonic: MEMORY_SUBSYSTEM_ERROR, severity: warning,
    text: "The GPU's memory system reported an error."}
  176: {mnemonic: PCIE_CORRECTABLE_ERROR_FAULT, severity: warning,
    text: "The GPU's PCIe link is correcting too many errors."}
end: true
