-- As requal wrote it; see make-owed-4.sh. Never edit it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE pools (
  name TEXT PRIMARY KEY,
  plan TEXT NOT NULL
);
INSERT INTO pools VALUES('lab','/tmp/requal-owed-4/plan.yaml');
INSERT INTO pools VALUES('metal','/tmp/requal-owed-4/plan.yaml');
CREATE TABLE hosts (
  name TEXT PRIMARY KEY,
  profile TEXT NOT NULL,
  uri TEXT NOT NULL,
  pool TEXT NOT NULL,
  rack TEXT NOT NULL,
  state TEXT NOT NULL,
  emulation TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  owed TEXT NOT NULL,
  last_fence BIGINT NOT NULL DEFAULT 0
, permits TEXT NOT NULL DEFAULT '{}', recent_writes TEXT NOT NULL DEFAULT '[]', tenant TEXT NOT NULL DEFAULT '', vms TEXT NOT NULL DEFAULT '[]');
INSERT INTO hosts VALUES('lab-1','lab','','lab','','unverified','{"number":1,"kvm":false,"faults":[]}','[{"kind":"host","name":"host","serial":"LAB1","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0001","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB1-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB1-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]');
INSERT INTO hosts VALUES('lab-2','lab','','lab','','unverified','{"number":2,"kvm":false,"faults":[]}','[{"kind":"host","name":"host","serial":"LAB2","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0002","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB2-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]');
INSERT INTO hosts VALUES('lab-3','lab','','lab','','unverified','{"number":3,"kvm":false,"faults":[]}','[{"kind":"host","name":"host","serial":"LAB3","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0003","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB3-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB3-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]');
INSERT INTO hosts VALUES('lab-4','lab','','lab','','unverified','{"number":4,"kvm":false,"faults":[]}','[{"kind":"host","name":"host","serial":"LAB4","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0004","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB4-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB4-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[]',1799052074053,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]');
INSERT INTO hosts VALUES('metal','/tmp/requal-owed-4/metal.yaml','','metal','','unverified','','[{"kind":"host","name":"host","serial":"","uuid":"","position":"","slot":"","model":"","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":25273536512,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[{"name":"inventory","fault":"host host low-capacity","plan":"/tmp/requal-owed-4/plan.yaml","command":[],"kind":"host","duration_s":0,"size_bytes":0,"limited_figures":[],"needs_peer":false}]',1799052071713,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]');
CREATE TABLE holds (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  owner TEXT NOT NULL,
  reason TEXT NOT NULL,
  placed_ms BIGINT NOT NULL,
  PRIMARY KEY (host, owner)
);
CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  plan TEXT NOT NULL,
  journal TEXT NOT NULL,
  run_order TEXT NOT NULL,
  verdict TEXT NOT NULL,
  started_ms BIGINT NOT NULL,
  ended_ms BIGINT NOT NULL
, abort_request TEXT NOT NULL DEFAULT '');
INSERT INTO runs VALUES('20270104-084111-a63cd9','metal','nightly','{"step":"finished","hosts":[{"name":"metal","prior_state":"unverified","may_have_vm":false,"stuck_reason":"","given_back":true}],"pending":[],"abort_reason":"","peer_let_down":false,"address_block":-1}','{"job":{"header":{"format":1,"id":"20270104-084111-a63cd9","host":"metal","in_vm":false,"emulated":false,"image":"bare-metal","surveyed":true,"surveyed_on":"","parts":[{"kind":"host","name":"host","serial":"","uuid":"","position":"","slot":"","model":"","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":25273536512,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null}],"last_seen":[],"criteria":{"profile":"node","plan":"nightly","every_part":false,"parts":[{"kind":"host","count":1,"pci_ids":[],"positions":[],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":989560464998400}],"checks":[{"name":"inventory","kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false}],"limits":[],"norms":[]},"skews":[],"peer":"","pairings":[]},"checks":[{"name":"inventory","built_in":true,"read_only":false,"command":["requal-host-tests","--request-on-stdin"],"files":[],"kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{},"estimate_s":0.5,"deadline_s":60}],"nccl_topology":"","peering":null,"site_faults":{"file":"","text":""}},"vm":{"cpus":8,"memory_bytes":17179869184,"boot_deadline_s":300,"emulated":false},"image":{"id":"","kernel":"","unpacked_kernel":"","initramfs":"","root_disk":"","manifest":"","gpu":null},"plan_reference":"/tmp/requal-owed-4/plan.yaml","required_plan":"nightly","short_of_required":[],"command":["requal","run","--profile","/tmp/requal-owed-4/metal.yaml","--plan","/tmp/requal-owed-4/plan.yaml"],"fingerprint":"","peers":[],"peer_dir":"","erases_drives":false,"repeat_faults":[],"campaign":1,"ticket_wait_ms":600000,"topology":{"cells":[],"huge_page_kib":0,"mmio_window_mib":0,"binds_memory":false},"fatal_errors":{}}','fail',1799052071702,1799052072835,'');
INSERT INTO runs VALUES('20270104-084113-f116fb','lab-4','nightly','{"step":"finished","hosts":[{"name":"lab-4","prior_state":"unverified","may_have_vm":false,"stuck_reason":"","given_back":true}],"pending":[],"abort_reason":"the run was interrupted","peer_let_down":false,"address_block":-1}','{"job":{"header":{"format":1,"id":"20270104-084113-f116fb","host":"lab-4","in_vm":true,"emulated":true,"image":"69bd008c3afdd4a6","surveyed":false,"surveyed_on":"","parts":[],"last_seen":[],"criteria":{"profile":"lab","plan":"nightly","every_part":false,"parts":[{"kind":"hca","count":1,"pci_ids":[],"positions":["0000:00:10.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":null},{"kind":"drive","count":2,"pci_ids":[],"positions":["0000:00:11.0","0000:00:12.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":16777216}],"checks":[{"name":"inventory","kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false}],"limits":[{"check":"ib-port","figure":"rate","kind":"hca","min":2.5,"max":null,"unit":"Gb/s","provisional":false,"source":"what Soft-RoCE reports"},{"check":"ib-bandwidth","figure":"write_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-bandwidth","figure":"read_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-peer","figure":"write_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-peer","figure":"read_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-latency","figure":"write_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-latency","figure":"read_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_write","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_read","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_write","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"read_latency_p99","kind":"drive","min":null,"max":500000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"total_read","kind":"host","min":24,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"}],"norms":[]},"skews":[],"peer":"","pairings":[]},"checks":[{"name":"inventory","built_in":true,"read_only":false,"command":["requal-host-tests","--request-on-stdin"],"files":[],"kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{},"estimate_s":0.5,"deadline_s":60}],"nccl_topology":"","peering":null,"site_faults":{"file":"","text":""}},"vm":{"cpus":2,"memory_bytes":805306368,"boot_deadline_s":120,"emulated":false},"image":{"id":"69bd008c3afdd4a6","kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinuz","unpacked_kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinux","initramfs":"/root/.cache/requal/images/base-59d159af4e33d382/guest-69bd008c3afdd4a6.cpio","root_disk":"/root/.cache/requal/images/base-59d159af4e33d382/root.erofs","manifest":"/root/.cache/requal/images/base-59d159af4e33d382/guest-69bd008c3afdd4a6.json","gpu":null},"plan_reference":"/tmp/requal-owed-4/plan.yaml","required_plan":"nightly","short_of_required":[],"command":["requal","qualify","lab-4","--plan","/tmp/requal-owed-4/plan.yaml"],"fingerprint":"4b7fa38ddf97baf6","peers":[],"peer_dir":"","erases_drives":false,"repeat_faults":[],"campaign":2,"ticket_wait_ms":600000,"topology":{"cells":[],"huge_page_kib":0,"mmio_window_mib":0,"binds_memory":false},"fatal_errors":{}}','inconclusive',1799052074046,1799052074082,'');
CREATE TABLE leases (
  host TEXT PRIMARY KEY REFERENCES hosts,
  run_id TEXT NOT NULL REFERENCES runs,
  fence BIGINT NOT NULL,
  owner TEXT NOT NULL,
  expires_ms BIGINT NOT NULL
);
CREATE TABLE tickets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  state TEXT NOT NULL,
  title TEXT NOT NULL,
  reproduce TEXT NOT NULL,
  faults TEXT NOT NULL,
  opened_ms BIGINT NOT NULL,
  closed_ms BIGINT NOT NULL,
  note TEXT NOT NULL,
  repair_proven INTEGER NOT NULL
, course TEXT NOT NULL DEFAULT '{}', tending TEXT NOT NULL DEFAULT '{}', due_ms BIGINT NOT NULL DEFAULT 0);
INSERT INTO tickets VALUES(1,'lab-2','closed','host: a fan is loud','','[{"finding":{"verdict":"inconclusive","check":"by hand","part":"host","kind":"host","serial":"","uuid":"","position":"","slot":"","code":"reported","summary":"a fan is loud","measured":"","expected":""},"run_id":"","times_seen":1}]',1799052070957,1799052073200,'',0,'{"impact":"degradation","resolution":"reseated","campaign":0,"withheld_until_ms":0,"respond_by_ms":1799311270957,"restore_by_ms":1801644070957,"responded_ms":1799052073200,"restored_ms":1799052073200}','{"unsaid":[],"is_said_open":false,"clock_ms":1799052070957,"breaches":[],"reopenings":0,"before_reopening":null,"resolved_parts":["host"],"validations_left":3,"validation_asker":"root (local)","validation_obstacle":""}',1);
INSERT INTO tickets VALUES(2,'metal','closed','host: its capacity is under the profile''s','requal run --profile /tmp/requal-owed-4/metal.yaml --plan /tmp/requal-owed-4/plan.yaml --only=inventory','[{"finding":{"verdict":"fail","check":"inventory","part":"host","kind":"host","serial":"","uuid":"","position":"","slot":"","code":"low-capacity","summary":"its capacity is under the profile''s","measured":"23.54 GiB","expected":"at least 900 TiB"},"run_id":"20270104-084111-a63cd9","times_seen":1}]',1799052072835,1799052074123,'',0,'{"impact":"outage","resolution":"reseated","campaign":1,"withheld_until_ms":1799052074123,"respond_by_ms":1799056272835,"restore_by_ms":1799139072835,"responded_ms":1799052074123,"restored_ms":0}','{"unsaid":[{"what":"opened","actor":"campaign 1","text":"host: its capacity is under the profile''s"},{"what":"closed","actor":"root","text":"reseated: host"}],"is_said_open":false,"clock_ms":1799052672835,"breaches":[],"reopenings":0,"before_reopening":null,"resolved_parts":["host"],"validations_left":0,"validation_asker":"root","validation_obstacle":""}',1);
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  actor TEXT NOT NULL,
  host TEXT NOT NULL,
  action TEXT NOT NULL,
  detail TEXT NOT NULL
, cluster TEXT NOT NULL DEFAULT '', node TEXT NOT NULL DEFAULT '', repair BIGINT NOT NULL DEFAULT 0);
INSERT INTO audit VALUES(1,1799052070657,'root','lab-1','host added','profile lab, no URI, pool lab, no rack','','',0);
INSERT INTO audit VALUES(2,1799052070657,'root','lab-2','host added','profile lab, no URI, pool lab, no rack','','',0);
INSERT INTO audit VALUES(3,1799052070657,'root','lab-3','host added','profile lab, no URI, pool lab, no rack','','',0);
INSERT INTO audit VALUES(4,1799052070657,'root','lab-4','host added','profile lab, no URI, pool lab, no rack','','',0);
INSERT INTO audit VALUES(5,1799052070722,'root','metal','host added','profile /tmp/requal-owed-4/metal.yaml, no URI, pool metal, no rack','','',0);
INSERT INTO audit VALUES(6,1799052070764,'root','','pool changed','lab requires /tmp/requal-owed-4/plan.yaml','','',0);
INSERT INTO audit VALUES(7,1799052070834,'root','','pool changed','metal requires /tmp/requal-owed-4/plan.yaml','','',0);
INSERT INTO audit VALUES(8,1799052070872,'root','lab-1','hold placed','root: so that no run starts','','',0);
INSERT INTO audit VALUES(9,1799052070912,'root','lab-2','hold placed','root: so that no run starts','','',0);
INSERT INTO audit VALUES(10,1799052070958,'root','lab-2','ticket opened','ticket 1: host: a fan is loud','','',0);
INSERT INTO audit VALUES(11,1799052071141,'root','','campaign started','campaign 1 (validation), over cluster batch','','',0);
INSERT INTO audit VALUES(12,1799052071702,'campaign 1','metal','run started','run 20270104-084111-a63cd9: plan nightly, as a job; the host was unverified','','',0);
INSERT INTO audit VALUES(13,1799052072835,'campaign 1','metal','host quarantined','run 20270104-084111-a63cd9: fail; a part failed','','',0);
INSERT INTO audit VALUES(14,1799052072835,'campaign 1','metal','ticket withheld','ticket 2, opened: host: its capacity is under the profile''s','','',0);
INSERT INTO audit VALUES(15,1799052072855,'campaign 1','metal','node cordoned','no new job lands on it: run 20270104-084111-a63cd9: host: its capacity is under the profile''s','batch','metal',0);
INSERT INTO audit VALUES(16,1799052073166,'requal','','campaign finished','campaign 1, over cluster batch: 0 passed, 1 failed, 0 marginal, 0 not reached','','',0);
INSERT INTO audit VALUES(17,1799052073186,'root (local)','lab-1','validation queued','its tenant has left','','',0);
INSERT INTO audit VALUES(18,1799052073196,'requal','lab-1','validation deferred','it waits for up to a day: lab-1 is held by root: so that no run starts','','',0);
INSERT INTO audit VALUES(19,1799052073200,'root (local)','lab-2','ticket closed','ticket 1: reseated: host','','',0);
INSERT INTO audit VALUES(20,1799052073243,'root','','campaign started','campaign 2 (validation), over lab-4','','',0);
INSERT INTO audit VALUES(21,1799052074046,'campaign 2','lab-4','run started','run 20270104-084113-f116fb: plan nightly; the host was unverified','','',0);
INSERT INTO audit VALUES(22,1799052074067,'campaign 2','lab-4','run judging','run 20270104-084113-f116fb: record_host failed: the run was interrupted','','',0);
INSERT INTO audit VALUES(23,1799052074082,'campaign 2','lab-4','run finished','run 20270104-084113-f116fb: judge done','','',0);
INSERT INTO audit VALUES(24,1799052074082,'campaign 2','lab-4','host unverified','run 20270104-084113-f116fb: inconclusive; it was so before, and the run settled nothing','','',0);
INSERT INTO audit VALUES(25,1799052074123,'root','metal','ticket withheld','ticket 2, closed: reseated: host','','',0);
INSERT INTO audit VALUES(26,1799052074123,'root','metal','host unverified','its ticket was closed; it was quarantined','','',0);
INSERT INTO audit VALUES(27,1799052074154,'root','','window added','window 1 is planned for lab-3 from 2027-01-04 08:41 UTC: new cables','','',0);
INSERT INTO audit VALUES(28,1799052074157,'root','lab-3','hold placed','window 1: new cables (root)','','',0);
INSERT INTO audit VALUES(29,1799052074157,'root','','window opened','window 1 holds 1 host until 2027-01-04 09:41 UTC: new cables','','',0);
INSERT INTO audit VALUES(30,1799052074183,'root','','window changed','window 1 is closed early','','',0);
INSERT INTO audit VALUES(31,1799052074191,'root','lab-3','hold lifted','window 1','','',0);
INSERT INTO audit VALUES(32,1799052074191,'root','lab-3','host worked on','in window 1','','',0);
INSERT INTO audit VALUES(33,1799052074191,'root','','window closed','window 1 has let go of 1 host, with 1 to validate','','',0);
INSERT INTO audit VALUES(34,1799052074207,'root','lab-1','hold lifted','root','','',0);
INSERT INTO audit VALUES(35,1799052074222,'root','lab-2','hold lifted','root','','',0);
CREATE TABLE engine_records (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (kind, name)
);
INSERT INTO engine_records VALUES('cluster','batch','{"provider":null,"policy":{"mode":"active","automatic":[],"cordons_at_once":true,"remind_ms":14400000,"outside_lasts_ms":300000,"names":{},"wait_ms":7200000,"never_interrupts":false,"checkpoint_ms":0,"drain_limit_ms":3600000,"act_limit_ms":3600000,"rejoin_limit_ms":1800000,"cooldown_ms":1800000,"per_pool":1,"most_out_percent":10,"label_requests_an_hour":5,"escalate_after":2,"escalate_window_ms":604800000,"critical_window_ms":864000000,"breaker_percent":2,"breaker_least":3,"breaker_most":20,"breaker_window_ms":600000,"breaker_long_window_ms":86400000,"requeues_jobs":false,"job_retries":0,"warnings_a_day":3,"power_cycles":false,"erases_drives":false,"second_fault_window_ms":2592000000},"policy_text":"","breaker":{"is_open":false,"opened_ms":0,"reason":"","nodes":[],"shared":[]},"hits":[],"label_requests":[],"trouble":""}');
INSERT INTO engine_records VALUES('node','batch/metal','{"cluster":"batch","name":"metal","host":"","rack":"","leaf_switch":"","view":{"name":"metal","uid":"","is_gone":false,"is_ready":true,"boot_id":"1799050134","pool":"gpu","is_cordoned":true,"cordon_mark":"failed","conditions":[],"request":null},"needs_look":false,"is_removed":false,"awaits_placement":false,"chart":{"report":{"version":1,"name":"","side":"host","relayed_by":"","boot_id":"","sent_ms":0,"uptime_ms":0,"episodes":[],"dropped":0,"blind_spots":[],"versions":[],"guests":[]},"past_boots":[],"outside":[],"alerts":[],"actions":[],"critical_ms":0},"warnings":[],"declined":[],"label_seen":"","repair":null,"progress":{"is_idle":false,"is_drained":false,"has_requeued":false,"old_boot_id":"","old_scheduler_boot_id":"","reminded_ms":0,"announced_hold":"","approved_for":[]},"mending":{"action":"none","summaries":[]},"cooled_ms":0,"last_action_failed":false,"cordon":{"mark":"","is_seen":false,"is_ours":false,"is_for_a_request":false,"is_kept":false},"spare":{"host":"","rack":"","tenant":""},"task":null,"setbacks":{},"wake_ms":0}');
INSERT INTO engine_records VALUES('host','lab-1','{"chart":{"report":{"version":1,"name":"","side":"host","relayed_by":"","boot_id":"","sent_ms":0,"uptime_ms":0,"episodes":[],"dropped":0,"blind_spots":[],"versions":[],"guests":[]},"past_boots":[],"outside":[],"alerts":[],"actions":[],"critical_ms":0},"nodes":[],"deferred":null,"revalidation":{"id":1,"cluster":"","repair":0,"step":"validate","power_cycles":false,"tries_left":3,"order":{"host":"lab-1","tenant":"ann","left_nodes":[],"requester":"root (local)","plan":"","only":[],"duration_s":null,"peers":[],"takes_no_peer":false,"faults":[],"second_faults":[],"erases_drives":false,"since_ms":1799052073186}},"task":null,"retry_ms":1799052133196,"wake_ms":1799052133196,"muted_from_ms":0,"muted_until_ms":0}');
INSERT INTO engine_records VALUES('memo','last/task','{"number":2,"until_ms":0,"subject":""}');
INSERT INTO engine_records VALUES('memo','last/validation','{"number":1,"until_ms":0,"subject":""}');
CREATE TABLE repairs (
  id BIGINT PRIMARY KEY,
  cluster TEXT NOT NULL,
  node TEXT NOT NULL,
  is_open INTEGER NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  cluster TEXT NOT NULL,
  host TEXT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO events VALUES(1,1799052070958,'','lab-2','{"id":0,"at_ms":1799052070958,"type":"ticket.opened","cluster":"","node":"","host":"lab-2","repair":0,"actor":"root","text":"ticket 1: host: a fan is loud","data":{"ticket":1,"key":"requal-10f81610bdb3e713","impact":"degradation","resolution":"unknown"}}');
INSERT INTO events VALUES(2,1799052071141,'','','{"id":0,"at_ms":1799052071141,"type":"campaign.started","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"campaign 1 (validation), over cluster batch","data":{"campaign":1,"spec":{"kind":"validation","pool":"","rack":"","hosts":"","cluster":"batch","plan":"","only":[],"duration_s":null,"no_peer":false,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3}}}');
INSERT INTO events VALUES(3,1799052072855,'batch','metal','{"id":0,"at_ms":1799052072855,"type":"node.cordoned","cluster":"batch","node":"metal","host":"metal","repair":0,"actor":"campaign 1","text":"no new job lands on it: run 20270104-084111-a63cd9: host: its capacity is under the profile''s","data":null}');
INSERT INTO events VALUES(4,1799052073166,'','','{"id":0,"at_ms":1799052073166,"type":"campaign.finished","cluster":"","node":"","host":"","repair":0,"actor":"requal","text":"campaign 1, over cluster batch: 0 passed, 1 failed, 0 marginal, 0 not reached","data":{"campaign":1,"digest":{"counts":{"failed":1,"inconclusive":0,"marginal":0,"not_reached":0,"passed":0,"running":0,"waiting":0},"not_reached":{},"troubled":[{"host":"metal","state":"failed","was":null,"reason":"inventory on host: its capacity is under the profile''s","ticket":2}],"previous":0,"previous_counts":{},"changed_count":0,"changed":[]}}}');
INSERT INTO events VALUES(5,1799052073186,'','lab-1','{"id":0,"at_ms":1799052073186,"type":"validation.queued","cluster":"","node":"","host":"lab-1","repair":0,"actor":"root (local)","text":"its tenant has left","data":{"validation":1}}');
INSERT INTO events VALUES(6,1799052073196,'','lab-1','{"id":0,"at_ms":1799052073196,"type":"validation.deferred","cluster":"","node":"","host":"lab-1","repair":0,"actor":"requal","text":"it waits for up to a day: lab-1 is held by root: so that no run starts","data":{"validation":1}}');
INSERT INTO events VALUES(7,1799052073200,'','lab-2','{"id":0,"at_ms":1799052073200,"type":"ticket.closed","cluster":"","node":"","host":"lab-2","repair":0,"actor":"root (local)","text":"ticket 1: reseated: host","data":{"ticket":1,"key":"requal-10f81610bdb3e713","impact":"degradation","resolution":"reseated"}}');
INSERT INTO events VALUES(8,1799052073243,'','','{"id":0,"at_ms":1799052073243,"type":"campaign.started","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"campaign 2 (validation), over lab-4","data":{"campaign":2,"spec":{"kind":"validation","pool":"","rack":"","hosts":"lab-4","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":false,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":0,"breaker_window_s":600,"image":"","trial_hosts":3}}}');
INSERT INTO events VALUES(9,1799052074154,'','','{"id":0,"at_ms":1799052074154,"type":"window.added","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 is planned for lab-3 from 2027-01-04 08:41 UTC: new cables","data":{"id":1,"state":"planned","owner":"root","reason":"new cables","pool":"","rack":"","hosts":"lab-3","cron":"","zone":"","length_ms":3600000,"starts_ms":1799052074154,"ends_ms":1799055674154,"revalidates":true,"is_cancelled":false,"tasks":[],"occasions":[],"reached":"","due_ms":1799052074154}}');
INSERT INTO events VALUES(10,1799052074157,'','','{"id":0,"at_ms":1799052074157,"type":"window.opened","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 holds 1 host until 2027-01-04 09:41 UTC: new cables","data":{"id":1,"state":"open","owner":"root","reason":"new cables","pool":"","rack":"","hosts":"lab-3","cron":"","zone":"","length_ms":3600000,"starts_ms":1799052074154,"ends_ms":1799055674154,"revalidates":true,"is_cancelled":false,"tasks":[],"occasions":[{"opened_ms":1799052074157,"closed_ms":0,"hosts":1,"runs_aborted":0,"hosts_to_validate":0,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"lab-3","due_ms":1799055674154}}');
INSERT INTO events VALUES(11,1799052074183,'','','{"id":0,"at_ms":1799052074183,"type":"window.changed","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 is closed early","data":{"id":1,"state":"closing","owner":"root","reason":"new cables","pool":"","rack":"","hosts":"lab-3","cron":"","zone":"","length_ms":3600000,"starts_ms":1799052074154,"ends_ms":1799052074183,"revalidates":true,"is_cancelled":false,"tasks":[],"occasions":[{"opened_ms":1799052074157,"closed_ms":0,"hosts":1,"runs_aborted":0,"hosts_to_validate":0,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"","due_ms":1799052074183}}');
INSERT INTO events VALUES(12,1799052074191,'','','{"id":0,"at_ms":1799052074191,"type":"window.closed","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 has let go of 1 host, with 1 to validate","data":{"id":1,"state":"ended","owner":"root","reason":"new cables","pool":"","rack":"","hosts":"lab-3","cron":"","zone":"","length_ms":3600000,"starts_ms":1799052074154,"ends_ms":1799052074183,"revalidates":true,"is_cancelled":false,"tasks":[],"occasions":[{"opened_ms":1799052074157,"closed_ms":1799052074191,"hosts":1,"runs_aborted":0,"hosts_to_validate":1,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"","due_ms":0}}');
CREATE TABLE webhook_places (
  name TEXT PRIMARY KEY,
  last_event BIGINT NOT NULL
);
CREATE TABLE tokens (
  hash TEXT PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  cluster TEXT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE kept_replies (
  name TEXT PRIMARY KEY,
  at_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO kept_replies VALUES('["root (local)","c8a4c5b76c1d694a9b9eab0afe1b3d11"]',1799052073186,'{"request_hash":"b63e13763498958d69600458361a9c839036ff78829e2a94960e535ce6d47062","status":202,"body":"{\"id\":1,\"host\":\"lab-1\",\"result\":null}\n"}');
INSERT INTO kept_replies VALUES('["root (local)","c5e05163c0fb36163c4b4f9ce02178ce"]',1799052073200,'{"request_hash":"1ce5f29020769b1695319dbd996386b48bb1c7239cc8c3f8740e998c4b1c3bdd","status":200,"body":"{\"id\":1,\"key\":\"requal-10f81610bdb3e713\",\"host\":\"lab-2\",\"host_state\":\"unverified\",\"emulated\":true,\"state\":\"closed\",\"impact\":\"degradation\",\"title\":\"host: a fan is loud\",\"opened\":\"2027-01-04T08:41:10.957Z\",\"closed\":\"2027-01-04T08:41:13.200Z\",\"withheld_until\":null,\"campaign\":0,\"response\":{\"by\":\"2027-01-07T08:41:10.957Z\",\"done\":\"2027-01-04T08:41:13.200Z\",\"is_missed\":false},\"restore\":{\"by\":\"2027-02-03T08:41:10.957Z\",\"done\":\"2027-01-04T08:41:13.200Z\",\"is_missed\":false},\"resolution\":\"reseated\",\"resolved_parts\":[\"host\"],\"note\":\"\",\"revalidation\":\"waits until the hold of root is lifted\",\"reproduce\":\"\",\"findings\":[{\"verdict\":\"inconclusive\",\"check\":\"by hand\",\"part\":\"host\",\"kind\":\"host\",\"serial\":\"\",\"uuid\":\"\",\"position\":\"\",\"slot\":\"\",\"code\":\"reported\",\"summary\":\"a fan is loud\",\"measured\":\"\",\"expected\":\"\",\"times_seen\":1,\"run\":\"\",\"run_dir\":\"\"}],\"deliveries\":[]}\n"}');
CREATE TABLE campaigns (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  series TEXT NOT NULL,
  state TEXT NOT NULL,
  ended_ms BIGINT NOT NULL,
  has_members INTEGER NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO campaigns VALUES(1,'validation 230366fbdc541ab1','finished',1799052073165,1,'{"id":1,"series":"validation 230366fbdc541ab1","spec":{"kind":"validation","pool":"","rack":"","hosts":"","cluster":"batch","plan":"","only":[],"duration_s":null,"no_peer":false,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3},"state":"finished","reason":"","breaker_is_open":false,"started_by":"root","started_ms":1799052071141,"closes_ms":0,"ended_ms":1799052073165,"previous":0,"size":1,"pools":["metal"],"is_enrolled":true,"has_members":true,"cursor":"","mishaps":[],"digest":{"counts":{"failed":1,"inconclusive":0,"marginal":0,"not_reached":0,"passed":0,"running":0,"waiting":0},"not_reached":{},"troubled":[{"host":"metal","state":"failed","was":null,"reason":"inventory on host: its capacity is under the profile''s","ticket":2}],"previous":0,"previous_counts":{},"changed_count":0,"changed":[]}}');
INSERT INTO campaigns VALUES(2,'validation d62079768b0fae2d','running',0,1,'{"id":2,"series":"validation d62079768b0fae2d","spec":{"kind":"validation","pool":"","rack":"","hosts":"lab-4","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":false,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":0,"breaker_window_s":600,"image":"","trial_hosts":3},"state":"running","reason":"","breaker_is_open":false,"started_by":"root","started_ms":1799052073243,"closes_ms":0,"ended_ms":0,"previous":0,"size":1,"pools":["lab"],"is_enrolled":true,"has_members":true,"cursor":"","mishaps":[],"digest":null}');
CREATE TABLE campaign_members (
  campaign BIGINT NOT NULL,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  pool TEXT NOT NULL,
  state TEXT NOT NULL,
  place BIGINT NOT NULL,
  not_before_ms BIGINT NOT NULL,
  was TEXT NOT NULL,
  reason TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (campaign, host)
);
INSERT INTO campaign_members VALUES(1,'metal','metal','failed',1766911271141,0,'','inventory on host: its capacity is under the profile''s','{"campaign":1,"host":"metal","pool":"metal","state":"failed","place":1766911271141,"not_before_ms":0,"was":null,"reason":"inventory on host: its capacity is under the profile''s","turn":1,"inconclusive_runs":0,"setbacks":0,"started_ms":1799052071627,"steps_power":false,"peers":[],"kept":[],"run":"20270104-084111-a63cd9","ticket":2,"failed_with":"","owes_whole_plan":false,"runs_whole_plan":false,"skips_own_checks":false}');
INSERT INTO campaign_members VALUES(2,'lab-4','lab','running',1766911273243,0,'','','{"campaign":2,"host":"lab-4","pool":"lab","state":"running","place":1766911273243,"not_before_ms":0,"was":null,"reason":"","turn":1,"inconclusive_runs":0,"setbacks":0,"started_ms":1799052073731,"steps_power":false,"peers":[],"kept":[],"run":"20270104-084113-f116fb","ticket":null,"failed_with":"","owes_whole_plan":false,"runs_whole_plan":false,"skips_own_checks":false}');
CREATE TABLE campaign_touches (
  campaign BIGINT NOT NULL,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  state TEXT NOT NULL,
  owed TEXT NOT NULL,
  open_ticket BIGINT NOT NULL,
  last_audit BIGINT NOT NULL,
  PRIMARY KEY (campaign, host)
);
INSERT INTO campaign_touches VALUES(1,'metal','unverified','[]',0,5);
INSERT INTO campaign_touches VALUES(2,'lab-4','unverified','[]',0,4);
CREATE TABLE campaign_schedules (
  name TEXT PRIMARY KEY,
  next_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE campaign_recalls (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  tenant TEXT NOT NULL,
  until_ms BIGINT NOT NULL
);
CREATE TABLE image_pins (
  pool TEXT PRIMARY KEY,
  record TEXT NOT NULL
);
CREATE TABLE run_figures (
  run_id TEXT PRIMARY KEY,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  profile TEXT NOT NULL,
  at_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE cohorts (
  name TEXT PRIMARY KEY,
  votes_to_recount BIGINT NOT NULL,
  voted_ms BIGINT NOT NULL,
  norms TEXT NOT NULL
);
CREATE TABLE cohort_votes (
  cohort TEXT NOT NULL REFERENCES cohorts ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  at_ms BIGINT NOT NULL,
  readings TEXT NOT NULL,
  PRIMARY KEY (cohort, host)
);
CREATE TABLE figure_histories (
  name TEXT PRIMARY KEY,
  is_flagged INTEGER NOT NULL,
  measured_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE host_wiring (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  record TEXT NOT NULL
);
CREATE TABLE job_runs (
  job_key TEXT PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE
);
INSERT INTO job_runs VALUES('c1-5f64b19867dc2fab-1','20270104-084111-a63cd9');
CREATE TABLE withdrawals (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  cluster TEXT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO withdrawals VALUES('metal','batch','{"host":"metal","cluster":"batch","run_id":"20270104-084111-a63cd9","reason":"run 20270104-084111-a63cd9: host: its capacity is under the profile''s","is_cordoned":true,"was_announced":true,"jobs":0,"misses":0,"retry_ms":0}');
CREATE TABLE parts (
  serial_key TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  model_key TEXT NOT NULL,
  state TEXT NOT NULL,
  host TEXT NOT NULL,
  trust TEXT NOT NULL,
  is_ready INTEGER NOT NULL,
  lab_host TEXT REFERENCES hosts ON DELETE CASCADE,
  record TEXT NOT NULL
);
CREATE TABLE part_history (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  serial_key TEXT NOT NULL REFERENCES parts ON DELETE CASCADE,
  record TEXT NOT NULL
);
CREATE TABLE spare_uses (
  serial_key TEXT NOT NULL REFERENCES parts ON DELETE CASCADE,
  at_ms BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (serial_key, at_ms)
);
CREATE TABLE stock_minimums (
  kind TEXT NOT NULL,
  model_key TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (kind, model_key)
);
CREATE TABLE servers (
  id TEXT PRIMARY KEY,
  record TEXT NOT NULL
);
CREATE TABLE work_leases (
  name TEXT PRIMARY KEY,
  server TEXT NOT NULL,
  fence BIGINT NOT NULL
);
INSERT INTO work_leases VALUES('site','',1799052071020);
INSERT INTO work_leases VALUES('cluster batch','',1799052071020);
CREATE TABLE engine_changes (
  version BIGINT PRIMARY KEY,
  record TEXT NOT NULL
);
CREATE TABLE ticket_deadlines (
  impact TEXT PRIMARY KEY,
  respond_ms BIGINT NOT NULL,
  restore_ms BIGINT NOT NULL
);
CREATE TABLE ticket_deliveries (
  ticket BIGINT NOT NULL REFERENCES tickets ON DELETE CASCADE,
  tracker TEXT NOT NULL,
  due_ms BIGINT NOT NULL,
  is_watched INTEGER NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (ticket, tracker)
);
CREATE TABLE maintenance_windows (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  state TEXT NOT NULL,
  pool TEXT NOT NULL,
  rack TEXT NOT NULL,
  has_list INTEGER NOT NULL,
  starts_ms BIGINT NOT NULL,
  ends_ms BIGINT NOT NULL,
  due_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO maintenance_windows VALUES(1,'ended','','',1,1799052074154,1799052074183,0,'{"id":1,"state":"ended","owner":"root","reason":"new cables","pool":"","rack":"","hosts":"lab-3","cron":"","zone":"","length_ms":3600000,"starts_ms":1799052074154,"ends_ms":1799052074183,"revalidates":true,"is_cancelled":false,"tasks":[],"occasions":[{"opened_ms":1799052074157,"closed_ms":1799052074191,"hosts":1,"runs_aborted":0,"hosts_to_validate":1,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"","due_ms":0}');
CREATE TABLE window_lists (
  window_id BIGINT NOT NULL REFERENCES maintenance_windows ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  PRIMARY KEY (window_id, host)
);
INSERT INTO window_lists VALUES(1,'lab-3');
CREATE TABLE window_hosts (
  window_id BIGINT NOT NULL REFERENCES maintenance_windows ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  owes_run INTEGER NOT NULL,
  PRIMARY KEY (window_id, host)
);
CREATE TABLE window_news (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  wants_run INTEGER NOT NULL
);
INSERT INTO window_news VALUES('lab-3',1);
CREATE TABLE window_debts (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('audit',35);
INSERT INTO sqlite_sequence VALUES('tickets',2);
INSERT INTO sqlite_sequence VALUES('events',12);
INSERT INTO sqlite_sequence VALUES('campaigns',2);
INSERT INTO sqlite_sequence VALUES('maintenance_windows',1);
CREATE UNIQUE INDEX hosts_by_lower_name ON hosts (lower(name));
CREATE INDEX runs_by_host ON runs (host, started_ms);
CREATE INDEX tickets_by_host ON tickets (host, id);
CREATE UNIQUE INDEX one_open_ticket_a_host ON tickets (host) WHERE state = 'open';
CREATE INDEX audit_by_host ON audit (host, id);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
CREATE INDEX audit_by_cluster ON audit (cluster, id);
CREATE INDEX audit_by_repair ON audit (repair, id);
CREATE INDEX hosts_by_tenant ON hosts (tenant);
CREATE INDEX repairs_by_cluster ON repairs (cluster, id);
CREATE INDEX events_by_host ON events (host, id);
CREATE INDEX campaigns_by_series ON campaigns (series, id);
CREATE INDEX campaigns_by_end ON campaigns (ended_ms);
CREATE INDEX campaign_members_in_line ON campaign_members (campaign, state, pool, place, host);
CREATE INDEX campaign_members_by_host ON campaign_members (host);
CREATE INDEX campaign_touches_by_host ON campaign_touches (host);
CREATE INDEX run_figures_by_profile ON run_figures (profile, at_ms, run_id);
CREATE INDEX run_figures_by_host ON run_figures (host);
CREATE INDEX cohorts_by_age ON cohorts (voted_ms);
CREATE INDEX cohort_votes_by_host ON cohort_votes (host);
CREATE INDEX figure_histories_by_age ON figure_histories (measured_ms);
CREATE INDEX figure_histories_flagged ON figure_histories (name) WHERE is_flagged = 1;
CREATE INDEX hosts_by_place ON hosts (pool, rack, name, state, tenant);
CREATE INDEX hosts_by_state ON hosts (state, pool, rack, name);
CREATE INDEX job_runs_by_run ON job_runs (run_id);
CREATE INDEX withdrawals_by_cluster ON withdrawals (cluster, host);
CREATE INDEX hosts_by_pool ON hosts (pool, state, name);
CREATE INDEX parts_by_host ON parts (host, serial_key);
CREATE INDEX parts_by_state ON parts (state, serial_key);
CREATE INDEX parts_by_kind ON parts (kind, serial_key);
CREATE INDEX faulty_parts ON parts (serial_key) WHERE trust = 'faulty';
CREATE INDEX parts_by_lab_host ON parts (lab_host) WHERE lab_host IS NOT NULL;
CREATE INDEX part_history_by_serial ON part_history (serial_key, id);
CREATE INDEX spare_uses_by_time ON spare_uses (at_ms);
CREATE INDEX runs_by_end ON runs (ended_ms, id);
CREATE INDEX kept_replies_by_age ON kept_replies (at_ms, name);
CREATE INDEX tickets_by_due ON tickets (due_ms);
CREATE INDEX tickets_by_state ON tickets (state, id);
CREATE INDEX ticket_deliveries_by_due ON ticket_deliveries (tracker, due_ms, ticket);
CREATE INDEX ticket_deliveries_watched ON ticket_deliveries (tracker, is_watched, ticket);
CREATE INDEX windows_by_due ON maintenance_windows (due_ms);
CREATE INDEX window_lists_by_host ON window_lists (host);
CREATE INDEX window_hosts_by_host ON window_hosts (host);
CREATE INDEX hosts_by_pool_and_name ON hosts (pool, name);
CREATE INDEX hosts_by_lower_rack ON hosts (lower(rack), name);
CREATE INDEX tickets_by_closing ON tickets (closed_ms);
COMMIT;
PRAGMA user_version = 4;
