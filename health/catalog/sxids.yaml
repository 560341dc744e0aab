# The codes are NVIDIA's. Where a line says Fatal or Non-fatal, its word counts.
version: 1
sxid_checks: [gpu-peer, nccl-local]
sxids:
  10001: {mnemonic: HOST_PRIV_ERROR,
    text: "The driver's access to a register of the NVSwitch failed."}
  10002: {mnemonic: HOST_PRIV_TIMEOUT,
    text: "The driver's access to a register of the NVSwitch timed out."}
  10003: {mnemonic: HOST_UNHANDLED_INTERRUPT, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch raised an interrupt that its driver does not know."}
  10004: {mnemonic: HOST_THERMAL_EVENT_START,
    text: "The NVSwitch is too hot, and has slowed its links."}
  10005: {mnemonic: HOST_THERMAL_EVENT_END, severity: info,
    text: "The NVSwitch has cooled down again."}
  11001: {mnemonic: INGRESS_INVALID_COMMAND, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  11004: {mnemonic: INGRESS_INVALID_ACL,
    text: "A packet was refused by the NVSwitch's access rules, as when partitions are set wrongly."}
  11009: {mnemonic: INGRESS_INVALID_VCSET, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  11012: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  11013: {mnemonic: INGRESS_HEADER_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  11018: {mnemonic: INGRESS_RID_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  11019: {mnemonic: INGRESS_RLAN_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  11020: {mnemonic: INGRESS_CONTROL_PARITY, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  11021: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  11022: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  11023: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  12001: {mnemonic: EGRESS_CROSSBAR_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  12002: {mnemonic: EGRESS_PACKET_ROUTE, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  12020: {mnemonic: EGRESS_SEQUENCE_ID_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  12021: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  12022: {mnemonic: EGRESS_INPUT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  12023: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  12024: {mnemonic: EGRESS_OUTPUT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  12025: {mnemonic: EGRESS_CREDIT_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  12026: {mnemonic: EGRESS_DESTINATION_REQUEST_ID_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  12027: {mnemonic: EGRESS_DESTINATION_RESPONSE_ID_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  12028: {mnemonic: EGRESS_NONPOSTED_PRIV_ERROR,
    text: "The NVSwitch refused a request that went to a protected register."}
  12030: {mnemonic: EGRESS_CONTROL_PARITY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  12031: {mnemonic: EGRESS_CREDIT_PARITY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  12032: {mnemonic: EGRESS_FLIT_TYPE_MISMATCH, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  14017: {mnemonic: TS_ATO_TIMEOUT, severity: critical, fix: migrate, hardware: true, follows: [xid-79, gpu-off-the-bus],
    text: "A request through the NVSwitch was never answered."}
  15001: {mnemonic: ROUTE_BUFFER_OVER_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  15006: {mnemonic: ROUTE_TRANSDONE_OVER_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  15008: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  15009: {mnemonic: ROUTE_GLT_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  15010: {mnemonic: ROUTE_PARITY, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  15011: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  15012: {mnemonic: ROUTE_INCOMING_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  15013: {mnemonic: ROUTE_CREDIT_PARITY, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  19047: {mnemonic: NCISOC_HDR_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19048: {mnemonic: NCISOC_DAT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19049: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19054: {mnemonic: HDR_RAM_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19055: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19056: {mnemonic: DAT0_RAM_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19057: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19058: {mnemonic: DAT1_RAM_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19059: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19060: {mnemonic: CREQ_RAM_HDR_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19061: {mnemonic: CREQ_RAM_DAT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19062: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19063: {mnemonic: RESPONSE_RAM_HDR_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19064: {mnemonic: RESPONSE_RAM_DAT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19065: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19066: {mnemonic: COM_RAM_HDR_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19067: {mnemonic: COM_RAM_DAT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19068: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19069: {mnemonic: RSP1_RAM_HDR_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19070: {mnemonic: RSP1_RAM_DAT_ECC_DBE_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  19071: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  19084: {mnemonic: AN1_HEARTBEAT_TIMEOUT_ERROR, follows: [xid-79, gpu-off-the-bus],
    text: "The NVSwitch missed a heartbeat from a GPU."}
  20001: {mnemonic: TX_REPLAY_ERROR,
    text: "A link of the NVSwitch had to send a packet again."}
  20009: {mnemonic: RX_SHORT_ERROR_RATE,
    text: "A link of the NVSwitch is counting errors at a high rate."}
  20012: {mnemonic: BROKEN_INCONSISTENT_CONNECTION, follows: [xid-79, gpu-off-the-bus],
    text: "A link of the NVSwitch is broken, or not connected as expected."}
  20034: {mnemonic: LTSSM_FAULT_UP, severity: critical, fix: migrate, hardware: true, follows: [xid-79, gpu-off-the-bus],
    text: "A link of the NVSwitch went down, often because the GPU at its far end did."}
  22003: {mnemonic: MINION_HALT, severity: critical, fix: migrate, hardware: true,
    text: "The controller of the NVSwitch's links has stopped."}
  22011: {mnemonic: MINION_EXTERROR, severity: critical, fix: migrate, hardware: true,
    text: "The controller of the NVSwitch's links has stopped."}
  22013: {mnemonic: MINION_LINK_DLREQ_INTERRUPT, follows: [xid-79, gpu-off-the-bus],
    text: "A link of the NVSwitch asked its controller for attention."}
  23001: {mnemonic: INGRESS_SRC_VC_BUFFER_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23002: {mnemonic: INGRESS_SRC_VC_BUFFER_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23003: {mnemonic: EGRESS_DST_VC_CREDIT_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23004: {mnemonic: EGRESS_DST_VC_CREDIT_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23005: {mnemonic: INGRESS_PACKET_BURST_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23006: {mnemonic: INGRESS_PACKET_STICKY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23007: {mnemonic: POSSIBLE_BUBBLES_AT_INGRESS, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23008: {mnemonic: INGRESS_PACKET_INVALID_DST_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23009: {mnemonic: INGRESS_PACKET_PARITY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  23010: {mnemonic: INGRESS_SRC_VC_BUFFER_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23011: {mnemonic: INGRESS_SRC_VC_BUFFER_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23012: {mnemonic: EGRESS_DST_VC_CREDIT_OVERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23013: {mnemonic: EGRESS_DST_VC_CREDIT_UNDERFLOW, severity: critical, fix: migrate, hardware: true,
    text: "A buffer or a count of credits inside the NVSwitch went out of its range."}
  23014: {mnemonic: INGRESS_PACKET_BURST_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23015: {mnemonic: INGRESS_PACKET_STICKY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23016: {mnemonic: POSSIBLE_BUBBLES_AT_INGRESS, severity: critical, fix: migrate, hardware: true,
    text: "The NVSwitch met a packet that it cannot route or trust."}
  23017: {mnemonic: INGRESS_CREDIT_PARITY_ERROR, severity: critical, fix: migrate, hardware: true,
    text: "Data inside the NVSwitch failed a parity check."}
  24001: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  24002: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  24003: {mnemonic: SINGLE_BIT_ECC_ERRORS, severity: info,
    text: "ECC corrected one bit inside the NVSwitch."}
  24004: {mnemonic: SOURCETRACK_TCEN0_CRUMBSTORE_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  24005: {mnemonic: SOURCETRACK_TCEN0_TD_CRUMBSTORE_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  24006: {mnemonic: SOURCETRACK_TCEN1_CRUMBSTORE_DBE, severity: critical, fix: migrate, hardware: true,
    text: "A memory inside the NVSwitch had an error that ECC could not correct."}
  24007: {mnemonic: SOURCETRACK_TIMEOUT_ERROR, severity: critical, fix: migrate, hardware: true, follows: [xid-79, gpu-off-the-bus],
    text: "A request through the NVSwitch was never answered."}
end: true
