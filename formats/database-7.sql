-- As requal wrote it. Never edit it, once its version is released.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  actor TEXT NOT NULL,
  host TEXT NOT NULL,
  action TEXT NOT NULL,
  detail TEXT NOT NULL
, cluster TEXT NOT NULL DEFAULT '', node TEXT NOT NULL DEFAULT '', repair BIGINT NOT NULL DEFAULT 0, run TEXT NOT NULL DEFAULT '', ticket BIGINT NOT NULL DEFAULT 0);
INSERT INTO audit VALUES(1,1798289953327,'root','lab-1','host added','profile lab, URI '''', pool lab, rack ''''','','',0,'',0);
INSERT INTO audit VALUES(2,1798289953327,'root','lab-2','host added','profile lab, URI '''', pool lab, rack ''''','','',0,'',0);
INSERT INTO audit VALUES(3,1798289953434,'root','gpu001','host added','profile hgx-h100, URI ''qemu+ssh://root@gpu001.example.net/system'', pool training, rack ''r12''','','',0,'',0);
INSERT INTO audit VALUES(4,1798289953434,'root','gpu002','host added','profile hgx-h100, URI ''qemu+ssh://root@gpu002.example.net/system'', pool training, rack ''r12''','','',0,'',0);
INSERT INTO audit VALUES(5,1798289953443,'root','gpu003','host added','profile hgx-b200, URI ''qemu+ssh://root@gpu003.example.net/system'', pool inference, rack ''r14''','','',0,'',0);
INSERT INTO audit VALUES(6,1798289953504,'root','gpu002','hold placed','zoe: Chassis open, Zoë''s on it','','',0,'',0);
INSERT INTO audit VALUES(7,1798289953615,'root','','pool changed','training requires thorough','','',0,'',0);
INSERT INTO audit VALUES(8,1798289953679,'root','lab-2','lab faults set','bad-sector','','',0,'',0);
INSERT INTO audit VALUES(9,1798289953951,'root','lab-1','run started','run 20261226-125913-2f5754: plan revalidate; the host was unverified','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(10,1798289954095,'root','lab-1','run booting','run 20261226-125913-2f5754: record_host done','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(11,1798289956027,'root','lab-1','run checking','run 20261226-125913-2f5754: boot_vm done','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(12,1798289990770,'root','lab-1','run tearing_down','run 20261226-125913-2f5754: run_plan done','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(13,1798289991060,'root','lab-1','run judging','run 20261226-125913-2f5754: remove_vm done','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(14,1798289991087,'root','lab-1','run finished','run 20261226-125913-2f5754: judge done','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(15,1798289991096,'root','lab-1','host available','run 20261226-125913-2f5754: pass; it passed the plan that its pool requires','','',0,'20261226-125913-2f5754',0);
INSERT INTO audit VALUES(16,1798289991318,'root','lab-2','run started','run 20261226-125951-03cd16: plan revalidate (in part); the host was unverified','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(17,1798289991413,'root','lab-2','run booting','run 20261226-125951-03cd16: record_host done','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(18,1798289992915,'root','lab-2','run checking','run 20261226-125951-03cd16: boot_vm done','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(19,1798290004624,'root','lab-2','run tearing_down','run 20261226-125951-03cd16: run_plan done','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(20,1798290004914,'root','lab-2','run judging','run 20261226-125951-03cd16: remove_vm done','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(21,1798290004931,'root','lab-2','run finished','run 20261226-125951-03cd16: judge done','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(22,1798290004932,'root','lab-2','host quarantined','run 20261226-125951-03cd16: fail; a part failed','','',0,'20261226-125951-03cd16',0);
INSERT INTO audit VALUES(23,1798290004933,'root','lab-2','ticket opened','ticket 1: nvme1 (serial LAB2-NVME1, at 0000:00:12.0): medium error: io_u error on file nvme1: No data available: write offset=2097152, buflen=131072 (seed 0x3d54d3c7121d7dd9)','','',0,'',1);
INSERT INTO audit VALUES(24,1798290144079,'root (local)','','policy changed',replace('the policy is now: # What a cluster may repair with no person. Any other repair waits for `requal repair approve`.\n#   requal policy check policy.yaml\n#   requal policy set policy.yaml\nversion: 1\n# It decides and does nothing. Make it `active` once `requal repair list` shows what you want.\nmode: shadow\nautomatic:\n  - {faults: [95, 119, 120], up_to: reboot}\n  - {faults: [79, gpu-off-the-bus], up_to: migrate}\nwait: {limit: 4 h, checkpoint_interval: 1 h}\nguards: {per_pool: 1, most_out_percent: 10}\nend: true\n','\n',char(10)),'default','',0,'',0);
INSERT INTO audit VALUES(25,1798290144147,'root (local)','','token created','worker-1, with the role agent','default','worker-1',0,'',0);
INSERT INTO audit VALUES(26,1798290144246,'root (local)','','token created','ann, with the role approver','','',0,'',0);
INSERT INTO audit VALUES(27,1798290144348,'root (local)','','token revoked','ann, with the role approver','','',0,'',0);
INSERT INTO audit VALUES(28,1798290144434,'requal','','repair recommended','reboot for xid-119 on 0000:3b:00.0 (rule 4: the lightest fix for xid-119 is reboot)','default','worker-1',1,'',0);
INSERT INTO audit VALUES(29,1798290144434,'requal','','repair held','it would go ahead now, but for shadow mode','default','worker-1',1,'',0);
INSERT INTO audit VALUES(30,1798290146698,'root','','campaign scheduled','nightly: ''0 1 * * *'', over pool lab','','',0,'',0);
INSERT INTO audit VALUES(31,1798290146814,'root','','campaign started','campaign 1 (validation), over lab-2','','',0,'',0);
INSERT INTO audit VALUES(32,1798290146864,'root','','window added','window 1 is planned for gpu003 from 2026-12-26 13:02 UTC: New firmware','','',0,'',0);
INSERT INTO audit VALUES(33,1798290146869,'root','gpu003','hold placed','window 1: New firmware (zoe)','','',0,'',0);
INSERT INTO audit VALUES(34,1798290146869,'root','','window opened','window 1 holds 1 host until 2026-12-26 17:02 UTC: New firmware','','',0,'',0);
INSERT INTO audit VALUES(35,1798290146908,'root','','spare added','psu PSU-0042','','',0,'',0);
INSERT INTO audit VALUES(36,1798290146947,'root','','minimum set','psu: 2','','',0,'',0);
INSERT INTO audit VALUES(37,1798290146947,'root','','stock low','spares of psu: 0 ready, and the minimum is 2','','',0,'',0);
INSERT INTO audit VALUES(38,1798290146982,'root','lab-2','ticket acknowledged','ticket 1: someone has taken it up','','',0,'',1);
INSERT INTO audit VALUES(39,1798290147036,'root','','ticket deadlines set','outage: respond in 7200 s, restore in 172800 s','','',0,'',0);
INSERT INTO audit VALUES(40,1798290147304,'requal','','campaign finished','campaign 1, over lab-2: 0 passed, 0 failed, 0 marginal, 1 not reached','','',0,'',0);
INSERT INTO audit VALUES(41,1798904288955,'root','','pool changed','burn does not erase drives','','',0,'',0);
INSERT INTO audit VALUES(42,1798904288994,'root','gpu001','tenant left','ann','','',0,'',0);
INSERT INTO audit VALUES(43,1798904289034,'root','lab-1','contents discarded','nvme0 (serial LAB1-NVME0, at 0000:00:11.0)','','',0,'',0);
INSERT INTO audit VALUES(44,1798904289034,'root','lab-1','host unverified','its drives are to be erased; it was available','','',0,'',0);
INSERT INTO audit VALUES(45,1798904289034,'root','lab-1','permits changed','{"kinds":[],"drive_serials":["LAB1-NVME0"],"fills_per_week":7,"pending_drive_models":{}}','','',0,'',0);
INSERT INTO audit VALUES(46,1798904299911,'root','gpu001','tenant left','ann','','',0,'',0);
INSERT INTO audit VALUES(47,1798904299911,'root','gpu001','host unverified','vacated; it was allocated','','',0,'',0);
INSERT INTO audit VALUES(48,1798904300000,'root','lab-2','tenant left','','','',0,'',0);
INSERT INTO audit VALUES(49,1799056651253,'root','gpu071','host added','profile hgx-h100, URI qemu+ssh://root@gpu071.example/system, pool burn, no rack','','',0,'',0);
INSERT INTO audit VALUES(50,1799056651334,'root','rack7-a','host renamed','it was gpu071','','',0,'',0);
INSERT INTO audit VALUES(51,1799056651403,'root','rack7-a','tenant left','','','',0,'',0);
INSERT INTO audit VALUES(52,1799056651406,'root','rack7-a','validation queued','its tenant has left','','',0,'',0);
INSERT INTO audit VALUES(53,1799056651498,'root','rack7-a','hold placed','root: fan swap','','',0,'',0);
INSERT INTO audit VALUES(54,1799056660068,'root','','plan stored','brief, SHA-256 5a1fbce062a0555256cebbdb37ec61e59d8277b6c469f304675c1ec5fc56f38c','','',0,'',0);
INSERT INTO audit VALUES(55,1799086076948,'root','','cabling plan set','2 cables','','',0,'',0);
INSERT INTO audit VALUES(56,1799086076991,'root','','ticket opened','ticket 2: leaf1 port 2 to spine1 port 1: line 3 of the cabling plan has leaf1 port 3 to spine1 port 1','','',0,'',2);
INSERT INTO audit VALUES(57,1799086077068,'root','gpu090','host added','profile hgx-h100, no URI, pool new, no rack, serial 7XK2LM3','','',0,'',0);
INSERT INTO audit VALUES(58,1799086077069,'root','gpu091','host added','profile hgx-h100, no URI, pool new, no rack, serial 7XK2LM4','','',0,'',0);
INSERT INTO audit VALUES(59,1799086077069,'root','','hosts imported','2 added, 0 updated','','',0,'',0);
INSERT INTO audit VALUES(60,1799086077133,'root','gpu090','host changed','profile hgx-h100, URI qemu+ssh://gpu090/system, pool new, no rack, serial 7XK2LM3','','',0,'',0);
INSERT INTO audit VALUES(61,1799086077196,'root','gpu091','host changed','profile hgx-h100, URI qemu+ssh://gpu091/system, pool new, no rack, serial 7XK2LM4','','',0,'',0);
INSERT INTO audit VALUES(62,1799086077291,'root','','acceptance started','po-4711, pass 1, over 2 of 2 hosts','','',0,'',0);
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
INSERT INTO campaign_members VALUES(1,'lab-2','lab','not_reached',1766149346813,0,'','it is quarantined','{"campaign":1,"host":"lab-2","pool":"lab","state":"not_reached","place":1766149346813,"not_before_ms":0,"was":null,"reason":"it is quarantined","turn":0,"inconclusive_runs":0,"setbacks":0,"started_ms":0,"steps_power":false,"peers":[],"kept":[],"run":"","ticket":null,"failed_with":"","owes_whole_plan":false,"runs_whole_plan":false,"skips_own_checks":false}');
CREATE TABLE campaign_recalls (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  tenant TEXT NOT NULL,
  until_ms BIGINT NOT NULL
);
CREATE TABLE campaign_schedules (
  name TEXT PRIMARY KEY,
  next_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO campaign_schedules VALUES('nightly',1798333200000,'{"name":"nightly","cron":"0 1 * * *","zone":"","spec":{"kind":"validation","pool":"lab","rack":"","hosts":"","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":true,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3},"next_ms":1798333200000}');
CREATE TABLE campaign_touches (
  campaign BIGINT NOT NULL,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  state TEXT NOT NULL,
  owed TEXT NOT NULL,
  open_ticket BIGINT NOT NULL,
  change_by_another INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (campaign, host)
);
CREATE TABLE campaigns (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  series TEXT NOT NULL,
  state TEXT NOT NULL,
  ended_ms BIGINT NOT NULL,
  has_members INTEGER NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO campaigns VALUES(1,'validation 7a54d9ad7f98e85f','finished',1798290147303,1,'{"id":1,"series":"validation 7a54d9ad7f98e85f","spec":{"kind":"validation","pool":"","rack":"","hosts":"lab-2","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":true,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3},"state":"finished","reason":"","breaker_is_open":false,"started_by":"root","started_ms":1798290146813,"closes_ms":0,"ended_ms":1798290147303,"previous":0,"size":1,"pools":["lab"],"is_enrolled":true,"has_members":true,"cursor":"","mishaps":[],"digest":{"counts":{"failed":0,"inconclusive":0,"marginal":0,"not_reached":1,"passed":0,"running":0,"waiting":0},"not_reached":{"it is quarantined":1},"troubled":[],"previous":0,"previous_counts":{},"changed_count":0,"changed":[]}}');
CREATE TABLE cohort_votes (
  cohort TEXT NOT NULL REFERENCES cohorts ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  at_ms BIGINT NOT NULL,
  readings TEXT NOT NULL,
  PRIMARY KEY (cohort, host)
);
INSERT INTO cohort_votes VALUES('7a674170e33d0617-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"rate","unit":"Gb/s","values":[2.5]}]}]');
INSERT INTO cohort_votes VALUES('124600b06915c066-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"write_bandwidth","unit":"Gb/s","values":[0.17574]},{"figure":"read_bandwidth","unit":"Gb/s","values":[0.19118]}]}]');
INSERT INTO cohort_votes VALUES('ec7c64882d6992ab-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"write_latency","unit":"us","values":[20]},{"figure":"read_latency","unit":"us","values":[34.58]}]}]');
INSERT INTO cohort_votes VALUES('7f1e7874a5e0a912-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"nvme0","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:11.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[362.79]},{"figure":"random_read","unit":"IOPS","values":[1695.8]},{"figure":"read_latency_p99","unit":"us","values":[19268]},{"figure":"sequential_write","unit":"MB/s","values":[142.21]},{"figure":"random_write","unit":"IOPS","values":[420.29]}]},{"part":"nvme1","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:12.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[228.89]},{"figure":"random_read","unit":"IOPS","values":[7551.1]},{"figure":"read_latency_p99","unit":"us","values":[7569.4]},{"figure":"sequential_write","unit":"MB/s","values":[268.65]},{"figure":"random_write","unit":"IOPS","values":[4377.2]}]}]');
INSERT INTO cohort_votes VALUES('4e92056f17639099-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"host","kind":"host","model":"QEMU q35","firmware":"","position":"","readings":[{"figure":"total_read","unit":"MB/s","values":[1112.4]},{"figure":"total_write","unit":"MB/s","values":[1034.9]}]},{"part":"nvme0","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:11.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[565.1]},{"figure":"sequential_write","unit":"MB/s","values":[501]}]},{"part":"nvme1","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:12.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[547.26]},{"figure":"sequential_write","unit":"MB/s","values":[533.91]}]}]');
INSERT INTO cohort_votes VALUES('6a6ea21a156ccde4-8c9a7dc0ff0629f6','lab-1',1798289991075,'[{"part":"host","kind":"host","model":"QEMU q35","firmware":"","position":"","readings":[{"figure":"bandwidth","unit":"GB/s","values":[0.60942]}]}]');
CREATE TABLE cohorts (
  name TEXT PRIMARY KEY,
  votes_to_recount BIGINT NOT NULL,
  voted_ms BIGINT NOT NULL,
  norms TEXT NOT NULL
);
INSERT INTO cohorts VALUES('7a674170e33d0617-8c9a7dc0ff0629f6',0,1798289991075,'[]');
INSERT INTO cohorts VALUES('124600b06915c066-8c9a7dc0ff0629f6',0,1798289991075,'[]');
INSERT INTO cohorts VALUES('ec7c64882d6992ab-8c9a7dc0ff0629f6',0,1798289991075,'[]');
INSERT INTO cohorts VALUES('7f1e7874a5e0a912-8c9a7dc0ff0629f6',0,1798289991075,'[]');
INSERT INTO cohorts VALUES('4e92056f17639099-8c9a7dc0ff0629f6',0,1798289991075,'[]');
INSERT INTO cohorts VALUES('6a6ea21a156ccde4-8c9a7dc0ff0629f6',0,1798289991075,'[]');
CREATE TABLE engine_changes (
  version BIGINT PRIMARY KEY,
  record TEXT NOT NULL
);
CREATE TABLE engine_records (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (kind, name)
);
INSERT INTO engine_records VALUES('cluster','default','{"provider":null,"policy":{"mode":"shadow","automatic":[{"faults":["xid-95","xid-119","xid-120"],"detectors":[],"nodes":[],"up_to":"reboot"},{"faults":["xid-79","gpu-off-the-bus"],"detectors":[],"nodes":[],"up_to":"migrate"}],"cordons_at_once":true,"remind_ms":14400000,"outside_lasts_ms":300000,"names":{},"wait_ms":14400000,"never_interrupts":false,"checkpoint_ms":3600000,"drain_limit_ms":3600000,"act_limit_ms":3600000,"rejoin_limit_ms":1800000,"cooldown_ms":1800000,"per_pool":1,"most_out_percent":10,"label_requests_an_hour":5,"escalate_after":2,"escalate_window_ms":604800000,"critical_window_ms":864000000,"breaker_percent":2,"breaker_least":3,"breaker_most":20,"breaker_window_ms":600000,"breaker_long_window_ms":86400000,"requeues_jobs":false,"job_retries":0,"warnings_a_day":3,"power_cycles":false,"erases_drives":false,"second_fault_window_ms":2592000000},"policy_text":"# What a cluster may repair with no person. Any other repair waits for `requal repair approve`.\n#   requal policy check policy.yaml\n#   requal policy set policy.yaml\nversion: 1\n# It decides and does nothing. Make it `active` once `requal repair list` shows what you want.\nmode: shadow\nautomatic:\n  - {faults: [95, 119, 120], up_to: reboot}\n  - {faults: [79, gpu-off-the-bus], up_to: migrate}\nwait: {limit: 4 h, checkpoint_interval: 1 h}\nguards: {per_pool: 1, most_out_percent: 10}\nend: true\n","breaker":{"is_open":false,"opened_ms":0,"reason":"","nodes":[],"shared":[]},"hits":[{"alert":"xid-119","node":"worker-1","traits":["device 0000:3b:00.0"],"at_ms":1798290144434}],"label_requests":[],"trouble":""}');
INSERT INTO engine_records VALUES('node','default/worker-1','{"cluster":"default","name":"worker-1","host":"","rack":"","leaf_switch":"","view":{"name":"","uid":"","is_gone":false,"is_ready":false,"boot_id":"","pool":"","is_cordoned":false,"cordon_mark":"","conditions":[],"request":null},"needs_look":false,"is_removed":false,"awaits_placement":false,"chart":{"report":{"version":1,"name":"worker-1","side":"guest","relayed_by":"","boot_id":"first","sent_ms":1798290144434,"uptime_ms":0,"episodes":[{"number":1,"source":"","fault":"xid-119","device":"0000:3b:00.0","address":"","serial":"","uuid":"","evidence":"NVRM: Xid (PCI:0000:3b:00): 119","fix":null,"peak_temperature_c":null,"is_condition":false,"count":1,"first_ms":1798290144434,"last_ms":1798290144434,"ended_ms":0,"recent":[],"is_latched":false,"is_dismissed":false,"is_delivered":false}],"dropped":0,"blind_spots":[],"versions":[],"guests":[]},"past_boots":[],"outside":[],"alerts":[{"name":"xid-119","summary":"xid-119 on 0000:3b:00.0","severity":"critical","action":"reboot","mapped":true,"hardware":false,"device":"0000:3b:00.0","serial":"","uuid":"","description":"The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","count":1,"peak_temperature_c":null,"xids":[119],"sxids":[],"signals":[{"name":"xid-119","mnemonic":"GSP_RPC_TIMEOUT","device":"0000:3b:00.0","count":1,"side":"guest"}],"line_number":0,"since_ms":1798290144434,"line":"NVRM: Xid (PCI:0000:3b:00): 119"}],"actions":[],"critical_ms":1798290144681},"warnings":[],"declined":[],"label_seen":"","repair":{"id":1,"cluster":"default","node":"worker-1","host":"","target_host":"","phase":"recommended","action":"reboot","recommended":"reboot","summary":"xid-119 on 0000:3b:00.0","rule":"rule 4: the lightest fix for xid-119 is reboot","data_lost":"running jobs and memory; its disks are kept","evidence":[{"name":"xid-119","summary":"xid-119 on 0000:3b:00.0","severity":"critical","action":"reboot","mapped":true,"hardware":false,"device":"0000:3b:00.0","serial":"","uuid":"","description":"The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","count":1,"peak_temperature_c":null,"xids":[119],"sxids":[],"signals":[{"name":"xid-119","mnemonic":"GSP_RPC_TIMEOUT","device":"0000:3b:00.0","count":1,"side":"guest"}],"line_number":0,"since_ms":1798290144434,"line":"NVRM: Xid (PCI:0000:3b:00): 119"}],"requests":[],"needs_person":false,"was_upgraded":false,"approved_by":"","is_approved_by_person":false,"skips_wait":false,"held_by":"shadow","held_because":"it would go ahead now, but for shadow mode","outcome":"","opened_ms":1798290144434,"phase_ms":1798290144434,"wait_began_ms":0,"acted_ms":0,"ended_ms":0},"progress":{"is_idle":false,"is_drained":false,"has_requeued":false,"old_boot_id":"","old_scheduler_boot_id":"","reminded_ms":1798290144434,"announced_hold":"shadow","approved_for":[]},"mending":{"action":"none","summaries":[]},"cooled_ms":0,"last_action_failed":false,"cordon":{"mark":"","is_seen":false,"is_ours":false,"is_for_a_request":false,"is_kept":false},"spare":{"host":"","rack":"","tenant":""},"task":null,"setbacks":{},"wake_ms":1798304544434}');
INSERT INTO engine_records VALUES('memo','last/repair','{"number":1,"until_ms":0,"subject":""}');
INSERT INTO engine_records VALUES('host','gpu003','{"chart":{"report":{"version":1,"name":"","side":"host","relayed_by":"","boot_id":"","sent_ms":0,"uptime_ms":0,"episodes":[],"dropped":0,"blind_spots":[],"versions":[],"guests":[]},"past_boots":[],"outside":[],"alerts":[],"actions":[],"critical_ms":0},"nodes":[],"deferred":null,"revalidation":null,"task":null,"retry_ms":0,"wake_ms":0,"muted_from_ms":1798290147696,"muted_until_ms":1798304606864}');
INSERT INTO engine_records VALUES('host','rack7-a','{"chart":{"report":{"version":1,"name":"","side":"host","relayed_by":"","boot_id":"","sent_ms":0,"uptime_ms":0,"episodes":[],"dropped":0,"blind_spots":[],"versions":[],"guests":[]},"past_boots":[],"outside":[],"alerts":[],"actions":[],"critical_ms":0},"nodes":[],"deferred":null,"revalidation":null,"task":null,"retry_ms":0,"wake_ms":0,"muted_from_ms":0,"muted_until_ms":0,"muted_faults":[]}');
CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  cluster TEXT NOT NULL,
  host TEXT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO events VALUES(1,1798290004933,'','lab-2','{"id":0,"at_ms":1798290004933,"type":"ticket.opened","cluster":"","node":"","host":"lab-2","repair":0,"actor":"root","text":"ticket 1: nvme1 (serial LAB2-NVME1, at 0000:00:12.0): medium error: io_u error on file nvme1: No data available: write offset=2097152, buflen=131072 (seed 0x3d54d3c7121d7dd9)","data":{"ticket":1,"key":"requal-37a84293f867b189","impact":"outage","resolution":"unknown"}}');
INSERT INTO events VALUES(2,1798290144079,'default','','{"id":0,"at_ms":1798290144079,"type":"policy.changed","cluster":"default","node":"","host":"","repair":0,"actor":"root (local)","text":"the policy is now: # What a cluster may repair with no person. Any other repair waits for `requal repair approve`.\n#   requal policy check policy.yaml\n#   requal policy set policy.yaml\nversion: 1\n# It decides and does nothing. Make it `active` once `requal repair list` shows what you want.\nmode: shadow\nautomatic:\n  - {faults: [95, 119, 120], up_to: reboot}\n  - {faults: [79, gpu-off-the-bus], up_to: migrate}\nwait: {limit: 4 h, checkpoint_interval: 1 h}\nguards: {per_pool: 1, most_out_percent: 10}\nend: true\n","data":null}');
INSERT INTO events VALUES(3,1798290144147,'default','','{"id":0,"at_ms":1798290144147,"type":"token.created","cluster":"default","node":"worker-1","host":"","repair":0,"actor":"root (local)","text":"worker-1, with the role agent","data":null}');
INSERT INTO events VALUES(4,1798290144246,'','','{"id":0,"at_ms":1798290144246,"type":"token.created","cluster":"","node":"","host":"","repair":0,"actor":"root (local)","text":"ann, with the role approver","data":null}');
INSERT INTO events VALUES(5,1798290144348,'','','{"id":0,"at_ms":1798290144348,"type":"token.revoked","cluster":"","node":"","host":"","repair":0,"actor":"root (local)","text":"ann, with the role approver","data":null}');
INSERT INTO events VALUES(6,1798290144434,'default','','{"id":0,"at_ms":1798290144434,"type":"alert.raised","cluster":"default","node":"worker-1","host":"","repair":0,"actor":"requal","text":"xid-119 on 0000:3b:00.0: The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","data":{"name":"xid-119","summary":"xid-119 on 0000:3b:00.0","severity":"critical","action":"reboot","mapped":true,"hardware":false,"device":"0000:3b:00.0","serial":"","uuid":"","description":"The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","count":1,"peak_temperature_c":null,"xids":[119],"sxids":[],"signals":[{"name":"xid-119","mnemonic":"GSP_RPC_TIMEOUT","device":"0000:3b:00.0","count":1,"side":"guest"}],"line_number":0,"since_ms":1798290144434,"line":"NVRM: Xid (PCI:0000:3b:00): 119"}}');
INSERT INTO events VALUES(7,1798290144434,'default','','{"id":0,"at_ms":1798290144434,"type":"repair.recommended","cluster":"default","node":"worker-1","host":"","repair":1,"actor":"requal","text":"reboot for xid-119 on 0000:3b:00.0 (rule 4: the lightest fix for xid-119 is reboot)","data":{"id":1,"cluster":"default","node":"worker-1","host":"","target_host":"","phase":"recommended","action":"reboot","recommended":"reboot","summary":"xid-119 on 0000:3b:00.0","rule":"rule 4: the lightest fix for xid-119 is reboot","data_lost":"running jobs and memory; its disks are kept","evidence":[{"name":"xid-119","summary":"xid-119 on 0000:3b:00.0","severity":"critical","action":"reboot","mapped":true,"hardware":false,"device":"0000:3b:00.0","serial":"","uuid":"","description":"The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","count":1,"peak_temperature_c":null,"xids":[119],"sxids":[],"signals":[{"name":"xid-119","mnemonic":"GSP_RPC_TIMEOUT","device":"0000:3b:00.0","count":1,"side":"guest"}],"line_number":0,"since_ms":1798290144434,"line":"NVRM: Xid (PCI:0000:3b:00): 119"}],"requests":[],"needs_person":false,"was_upgraded":false,"approved_by":"","is_approved_by_person":false,"skips_wait":false,"held_by":"","held_because":"","outcome":"","opened_ms":1798290144434,"phase_ms":1798290144434,"wait_began_ms":0,"acted_ms":0,"ended_ms":0}}');
INSERT INTO events VALUES(8,1798290144434,'default','','{"id":0,"at_ms":1798290144434,"type":"repair.held","cluster":"default","node":"worker-1","host":"","repair":1,"actor":"requal","text":"it would go ahead now, but for shadow mode","data":null}');
INSERT INTO events VALUES(9,1798290146698,'','','{"id":0,"at_ms":1798290146698,"type":"campaign.scheduled","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"nightly: ''0 1 * * *'', over pool lab","data":{"schedule":{"name":"nightly","cron":"0 1 * * *","zone":"","spec":{"kind":"validation","pool":"lab","rack":"","hosts":"","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":true,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3},"next_ms":1798333200000}}}');
INSERT INTO events VALUES(10,1798290146814,'','','{"id":0,"at_ms":1798290146814,"type":"campaign.started","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"campaign 1 (validation), over lab-2","data":{"campaign":1,"spec":{"kind":"validation","pool":"","rack":"","hosts":"lab-2","cluster":"","plan":"","only":[],"duration_s":null,"no_peer":true,"window_s":0,"per_pool":16,"per_rack":4,"power_steps":1,"reserve":1,"breaker_window_s":600,"image":"","trial_hosts":3}}}');
INSERT INTO events VALUES(11,1798290146864,'','','{"id":0,"at_ms":1798290146864,"type":"window.added","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 is planned for gpu003 from 2026-12-26 13:02 UTC: New firmware","data":{"id":1,"state":"planned","owner":"zoe","reason":"New firmware","pool":"","rack":"","hosts":"gpu003","cron":"","zone":"","length_ms":14400000,"starts_ms":1798290146864,"ends_ms":1798304546864,"revalidates":false,"is_cancelled":false,"tasks":[{"name":"Flash the BMC","is_due":true,"done_ms":0,"done_by":"","note":""}],"occasions":[],"reached":"","due_ms":1798290146864}}');
INSERT INTO events VALUES(12,1798290146869,'','','{"id":0,"at_ms":1798290146869,"type":"window.opened","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"window 1 holds 1 host until 2026-12-26 17:02 UTC: New firmware","data":{"id":1,"state":"open","owner":"zoe","reason":"New firmware","pool":"","rack":"","hosts":"gpu003","cron":"","zone":"","length_ms":14400000,"starts_ms":1798290146864,"ends_ms":1798304546864,"revalidates":false,"is_cancelled":false,"tasks":[{"name":"Flash the BMC","is_due":true,"done_ms":0,"done_by":"","note":""}],"occasions":[{"opened_ms":1798290146869,"closed_ms":0,"hosts":1,"runs_aborted":0,"hosts_to_validate":0,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"gpu003","due_ms":1798304546864}}');
INSERT INTO events VALUES(13,1798290146947,'','','{"id":0,"at_ms":1798290146947,"type":"stock.low","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"spares of psu: 0 ready, and the minimum is 2","data":{"kind":"psu","model":"","ready":0,"untested":1,"minimum":2,"is_low":true}}');
INSERT INTO events VALUES(14,1798290146982,'','lab-2','{"id":0,"at_ms":1798290146982,"type":"ticket.acknowledged","cluster":"","node":"","host":"lab-2","repair":0,"actor":"root","text":"ticket 1: someone has taken it up","data":{"ticket":1,"key":"requal-37a84293f867b189","impact":"outage","resolution":"unknown"}}');
INSERT INTO events VALUES(15,1798290147304,'','','{"id":0,"at_ms":1798290147304,"type":"campaign.finished","cluster":"","node":"","host":"","repair":0,"actor":"requal","text":"campaign 1, over lab-2: 0 passed, 0 failed, 0 marginal, 1 not reached","data":{"campaign":1,"digest":{"counts":{"failed":0,"inconclusive":0,"marginal":0,"not_reached":1,"passed":0,"running":0,"waiting":0},"not_reached":{"it is quarantined":1},"troubled":[],"previous":0,"previous_counts":{},"changed_count":0,"changed":[]}}}');
INSERT INTO events VALUES(16,1799056651253,'','rack7-a','{"id":0,"at_ms":1799056651253,"type":"host.added","cluster":"","node":"","host":"gpu071","repair":0,"actor":"root","text":"profile hgx-h100, URI qemu+ssh://root@gpu071.example/system, pool burn, no rack","data":{"pool":"burn","tenant":""}}');
INSERT INTO events VALUES(17,1799056651334,'','rack7-a','{"id":0,"at_ms":1799056651334,"type":"host.renamed","cluster":"","node":"","host":"rack7-a","repair":0,"actor":"root","text":"it was gpu071","data":{"old_name":"gpu071"}}');
INSERT INTO events VALUES(18,1799056651406,'','rack7-a','{"id":0,"at_ms":1799056651406,"type":"validation.queued","cluster":"","node":"","host":"rack7-a","repair":0,"actor":"root","text":"its tenant has left","data":{"validation":1}}');
INSERT INTO events VALUES(19,1799056651498,'','rack7-a','{"id":0,"at_ms":1799056651498,"type":"hold.placed","cluster":"","node":"","host":"rack7-a","repair":0,"actor":"root","text":"root: fan swap","data":{"owner":"root","allows_qualify":true}}');
INSERT INTO events VALUES(20,1799086076991,'','','{"id":0,"at_ms":1799086076991,"type":"ticket.opened","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"ticket 2: leaf1 port 2 to spine1 port 1: line 3 of the cabling plan has leaf1 port 3 to spine1 port 1","data":{"ticket":2,"key":"requal-ff4ca5d8204a9705","impact":"degradation","resolution":"unknown"}}');
INSERT INTO events VALUES(21,1799086077069,'','','{"id":0,"at_ms":1799086077069,"type":"hosts.imported","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"2 added, 0 updated","data":{"added":2,"updated":0}}');
INSERT INTO events VALUES(22,1799086077133,'','gpu090','{"id":0,"at_ms":1799086077133,"type":"host.changed","cluster":"","node":"","host":"gpu090","repair":0,"actor":"root","text":"profile hgx-h100, URI qemu+ssh://gpu090/system, pool new, no rack, serial 7XK2LM3","data":{"pool":"new","tenant":""}}');
INSERT INTO events VALUES(23,1799086077196,'','gpu091','{"id":0,"at_ms":1799086077196,"type":"host.changed","cluster":"","node":"","host":"gpu091","repair":0,"actor":"root","text":"profile hgx-h100, URI qemu+ssh://gpu091/system, pool new, no rack, serial 7XK2LM4","data":{"pool":"new","tenant":""}}');
INSERT INTO events VALUES(24,1799086077291,'','','{"id":0,"at_ms":1799086077291,"type":"acceptance.started","cluster":"","node":"","host":"","repair":0,"actor":"root","text":"po-4711, pass 1, over 2 of 2 hosts","data":{"acceptance":"po-4711"}}');
CREATE TABLE figure_histories (
  name TEXT PRIMARY KEY,
  is_flagged INTEGER NOT NULL,
  measured_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO figure_histories VALUES('5054:00ff:fe00:0001',0,1798289991075,'{"name":"5054:00ff:fe00:0001","host":"lab-1","part":"rxe0","model":"Soft-RoCE on virtio-net","emulated":true,"measured_ms":1798289991075,"flags":[],"series":[{"check":"ib-port","load":"7a674170e33d0617","figure":"rate","unit":"Gb/s","times_s":[1798289991],"levels":[2.5],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":2.5,"fleet":null},{"check":"ib-bandwidth","load":"124600b06915c066","figure":"write_bandwidth","unit":"Gb/s","times_s":[1798289991],"levels":[0.17574],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":0.005,"fleet":null},{"check":"ib-bandwidth","load":"124600b06915c066","figure":"read_bandwidth","unit":"Gb/s","times_s":[1798289991],"levels":[0.19118],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":0.005,"fleet":null},{"check":"ib-latency","load":"ec7c64882d6992ab","figure":"write_latency","unit":"us","times_s":[1798289991],"levels":[20],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100000,"fleet":null},{"check":"ib-latency","load":"ec7c64882d6992ab","figure":"read_latency","unit":"us","times_s":[1798289991],"levels":[34.58],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100000,"fleet":null}]}');
INSERT INTO figure_histories VALUES('LAB1-NVME0',0,1798289991075,'{"name":"LAB1-NVME0","host":"lab-1","part":"nvme0","model":"QEMU NVMe Ctrl","emulated":true,"measured_ms":1798289991075,"flags":[],"series":[{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"sequential_read","unit":"MB/s","times_s":[1798289991],"levels":[362.79],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"random_read","unit":"IOPS","times_s":[1798289991],"levels":[1695.8],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"read_latency_p99","unit":"us","times_s":[1798289991],"levels":[19268],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":500000,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"sequential_write","unit":"MB/s","times_s":[1798289991],"levels":[142.21],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"random_write","unit":"IOPS","times_s":[1798289991],"levels":[420.29],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100,"fleet":null},{"check":"storage-together","load":"4e92056f17639099","figure":"sequential_read","unit":"MB/s","times_s":[1798289991],"levels":[565.1],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-together","load":"4e92056f17639099","figure":"sequential_write","unit":"MB/s","times_s":[1798289991],"levels":[501],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":null,"fleet":null}]}');
INSERT INTO figure_histories VALUES('LAB1-NVME1',0,1798289991075,'{"name":"LAB1-NVME1","host":"lab-1","part":"nvme1","model":"QEMU NVMe Ctrl","emulated":true,"measured_ms":1798289991075,"flags":[],"series":[{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"sequential_read","unit":"MB/s","times_s":[1798289991],"levels":[228.89],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"random_read","unit":"IOPS","times_s":[1798289991],"levels":[7551.1],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"read_latency_p99","unit":"us","times_s":[1798289991],"levels":[7569.4],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":500000,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"sequential_write","unit":"MB/s","times_s":[1798289991],"levels":[268.65],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-throughput","load":"7f1e7874a5e0a912","figure":"random_write","unit":"IOPS","times_s":[1798289991],"levels":[4377.2],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":100,"fleet":null},{"check":"storage-together","load":"4e92056f17639099","figure":"sequential_read","unit":"MB/s","times_s":[1798289991],"levels":[547.26],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":12,"fleet":null},{"check":"storage-together","load":"4e92056f17639099","figure":"sequential_write","unit":"MB/s","times_s":[1798289991],"levels":[533.91],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":null,"fleet":null}]}');
INSERT INTO figure_histories VALUES('lab-1 host',0,1798289991075,'{"name":"lab-1 host","host":"lab-1","part":"host","model":"QEMU q35","emulated":true,"measured_ms":1798289991075,"flags":[],"series":[{"check":"storage-together","load":"4e92056f17639099","figure":"total_read","unit":"MB/s","times_s":[1798289991],"levels":[1112.4],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":24,"fleet":null},{"check":"storage-together","load":"4e92056f17639099","figure":"total_write","unit":"MB/s","times_s":[1798289991],"levels":[1034.9],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":null,"fleet":null},{"check":"host-memory","load":"6a6ea21a156ccde4","figure":"bandwidth","unit":"GB/s","times_s":[1798289991],"levels":[0.60942],"usual":0,"usual_spread":0,"usual_runs":0,"sound_runs":1,"software":"8c9a7dc0ff0629f6","firmware":"","is_below_usual":false,"limit":null,"fleet":null}]}');
CREATE TABLE holds (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  owner TEXT NOT NULL,
  reason TEXT NOT NULL,
  placed_ms BIGINT NOT NULL, allows_qualify INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (host, owner)
);
INSERT INTO holds VALUES('gpu002','zoe','Chassis open, Zoë''s on it',1798289953504,0);
INSERT INTO holds VALUES('gpu003','window 1','New firmware (zoe)',1798290146869,0);
INSERT INTO holds VALUES('rack7-a','root','fan swap',1799056651496,1);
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
, permits TEXT NOT NULL DEFAULT '{}', recent_writes TEXT NOT NULL DEFAULT '[]', tenant TEXT NOT NULL DEFAULT '', vms TEXT NOT NULL DEFAULT '[]', last_tenant TEXT NOT NULL DEFAULT '', drives TEXT NOT NULL DEFAULT '[]', owes_cable_check INTEGER NOT NULL DEFAULT 0, unsettled_tries INTEGER NOT NULL DEFAULT 0, unsettled_reason TEXT NOT NULL DEFAULT '', unsettled_ms BIGINT NOT NULL DEFAULT 0, folder TEXT NOT NULL DEFAULT '', serial TEXT NOT NULL DEFAULT '');
INSERT INTO hosts VALUES('lab-1','lab','','lab','','unverified','{"number":1,"kvm":false,"faults":[]}','[{"kind":"host","name":"host","serial":"LAB1","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0001","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB1-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB1-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[{"name":"storage-erase","fault":"drives unerased","plan":"revalidate","command":[],"kind":"drive","duration_s":0,"size_bytes":0,"limited_figures":[],"needs_peer":false}]',1798289953955,'{"kinds":[],"drive_serials":["LAB1-NVME0"],"fills_per_week":7,"pending_drive_models":{}}','[{"serial":"LAB1-NVME0","at_ms":1798289991088,"bytes":327081984},{"serial":"LAB1-NVME1","at_ms":1798289991088,"bytes":401358848}]','','[]','','[{"serial":"LAB1-NVME1","position":"","data":"tests"},{"serial":"LAB1-NVME0","position":"0000:00:11.0","data":"disposable"}]',0,0,'',0,'','');
INSERT INTO hosts VALUES('lab-2','lab','','lab','','quarantined','{"number":2,"kvm":false,"faults":["bad-sector"]}','[{"kind":"host","name":"host","serial":"LAB2","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0002","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB2-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"bridges":[],"port_guid":"","cores":null,"contents":"","is_gone":false,"most_capacity_bytes":null,"most_cores":null,"is_accepted":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}]','[{"name":"storage-verify","fault":"drive LAB2-NVME1 io-error","plan":"revalidate","command":[],"kind":"drive","duration_s":0,"size_bytes":16777216,"limited_figures":[],"needs_peer":false},{"name":"storage-erase","fault":"drives unerased","plan":"revalidate","command":[],"kind":"drive","duration_s":0,"size_bytes":0,"limited_figures":[],"needs_peer":false}]',1798289991335,'{"kinds":[],"drive_serials":[],"fills_per_week":7,"pending_drive_models":{}}','[{"serial":"LAB2-NVME0","at_ms":1798290004931,"bytes":16777216}]','','[]','','[{"serial":"LAB2-NVME0","position":"","data":"disposable"}]',0,0,'',0,'','');
INSERT INTO hosts VALUES('gpu001','hgx-h100','qemu+ssh://root@gpu001.example.net/system','training','r12','unverified','','[]','[{"name":"storage-erase","fault":"drives unerased","plan":"thorough","command":[],"kind":"drive","duration_s":0,"size_bytes":0,"limited_figures":[],"needs_peer":false}]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7,"pending_drive_models":{}}','[]','','[]','ann','[]',1,3,'nvme0: it is locked',1798903765073,'','');
INSERT INTO hosts VALUES('gpu002','hgx-h100','qemu+ssh://root@gpu002.example.net/system','training','r12','unverified','','[]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]','','[]',0,0,'',0,'','');
INSERT INTO hosts VALUES('gpu003','hgx-b200','qemu+ssh://root@gpu003.example.net/system','inference','r14','unverified','','[]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7}','[]','','[]','','[]',0,0,'',0,'','');
INSERT INTO hosts VALUES('rack7-a','hgx-h100','qemu+ssh://root@gpu071.example/system','burn','','unverified','','[]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7,"pending_drive_models":{}}','[]','','[]','','[]',0,0,'',0,'be80d53d5269e81d','');
INSERT INTO hosts VALUES('gpu090','hgx-h100','qemu+ssh://gpu090/system','new','','unverified','','[]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7,"pending_drive_models":{}}','[]','','[]','','[]',0,0,'',0,'','7XK2LM3');
INSERT INTO hosts VALUES('gpu091','hgx-h100','qemu+ssh://gpu091/system','new','','unverified','','[]','[]',0,'{"kinds":[],"drive_serials":[],"fills_per_week":7,"pending_drive_models":{}}','[]','','[]','','[]',0,0,'',0,'','7XK2LM4');
CREATE TABLE image_pins (
  pool TEXT PRIMARY KEY,
  record TEXT NOT NULL
);
CREATE TABLE job_runs (
  job_key TEXT PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE
);
CREATE TABLE kept_replies (
  name TEXT PRIMARY KEY,
  at_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO kept_replies VALUES('["root (local)","96b7ac7554c1c9f1796b2fa0ee91d4a5"]',1798290144348,'{"request_hash":"0a665ef5728643fbdbe362c7bf720da2550374772f33af298f289cfd4ab29e69","status":200,"body":"{\"name\":\"ann\",\"role\":\"approver\",\"cluster\":\"\",\"node\":\"\",\"host\":\"\",\"created_ms\":1798290144246,\"revoked_ms\":1798290144348}\n"}');
CREATE TABLE leases (
  host TEXT PRIMARY KEY REFERENCES hosts,
  run_id TEXT NOT NULL REFERENCES runs,
  fence BIGINT NOT NULL,
  owner TEXT NOT NULL,
  expires_ms BIGINT NOT NULL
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
INSERT INTO maintenance_windows VALUES(1,'open','','',1,1798290146864,1798304546864,1798304546864,'{"id":1,"state":"open","owner":"zoe","reason":"New firmware","pool":"","rack":"","hosts":"gpu003","cron":"","zone":"","length_ms":14400000,"starts_ms":1798290146864,"ends_ms":1798304546864,"revalidates":false,"is_cancelled":false,"tasks":[{"name":"Flash the BMC","is_due":true,"done_ms":0,"done_by":"","note":""}],"occasions":[{"opened_ms":1798290146869,"closed_ms":0,"hosts":1,"runs_aborted":0,"hosts_to_validate":0,"tasks_left":[],"nodes_to_validate":[],"has_more_nodes":false}],"reached":"gpu003","due_ms":1798304546864}');
CREATE TABLE part_history (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  serial_key TEXT NOT NULL REFERENCES parts ON DELETE CASCADE,
  record TEXT NOT NULL
);
INSERT INTO part_history VALUES(1,'5054:00ff:fe00:0001','{"at_ms":1798289991088,"what":"installed","host":"lab-1","position":"0000:00:10.0","actor":"root","text":"in lab-1 at 0000:00:10.0"}');
INSERT INTO part_history VALUES(2,'lab1','{"at_ms":1798289991088,"what":"installed","host":"lab-1","position":"","actor":"root","text":"in lab-1"}');
INSERT INTO part_history VALUES(3,'lab1-nvme0','{"at_ms":1798289991088,"what":"installed","host":"lab-1","position":"0000:00:11.0","actor":"root","text":"in lab-1 at 0000:00:11.0"}');
INSERT INTO part_history VALUES(4,'lab1-nvme1','{"at_ms":1798289991088,"what":"installed","host":"lab-1","position":"0000:00:12.0","actor":"root","text":"in lab-1 at 0000:00:12.0"}');
INSERT INTO part_history VALUES(5,'5054:00ff:fe00:0001','{"at_ms":1798289991088,"what":"passed","host":"lab-1","position":"0000:00:10.0","actor":"root","text":"run 20261226-125913-2f5754"}');
INSERT INTO part_history VALUES(6,'lab1','{"at_ms":1798289991088,"what":"passed","host":"lab-1","position":"","actor":"root","text":"run 20261226-125913-2f5754"}');
INSERT INTO part_history VALUES(7,'lab1-nvme0','{"at_ms":1798289991088,"what":"passed","host":"lab-1","position":"0000:00:11.0","actor":"root","text":"run 20261226-125913-2f5754"}');
INSERT INTO part_history VALUES(8,'lab1-nvme1','{"at_ms":1798289991088,"what":"passed","host":"lab-1","position":"0000:00:12.0","actor":"root","text":"run 20261226-125913-2f5754"}');
INSERT INTO part_history VALUES(9,'5054:00ff:fe00:0002','{"at_ms":1798290004931,"what":"installed","host":"lab-2","position":"0000:00:10.0","actor":"root","text":"in lab-2 at 0000:00:10.0"}');
INSERT INTO part_history VALUES(10,'lab2','{"at_ms":1798290004931,"what":"installed","host":"lab-2","position":"","actor":"root","text":"in lab-2"}');
INSERT INTO part_history VALUES(11,'lab2-nvme0','{"at_ms":1798290004931,"what":"installed","host":"lab-2","position":"0000:00:11.0","actor":"root","text":"in lab-2 at 0000:00:11.0"}');
INSERT INTO part_history VALUES(12,'lab2-nvme1','{"at_ms":1798290004931,"what":"installed","host":"lab-2","position":"0000:00:12.0","actor":"root","text":"in lab-2 at 0000:00:12.0"}');
INSERT INTO part_history VALUES(13,'lab2-nvme0','{"at_ms":1798290004931,"what":"passed","host":"lab-2","position":"0000:00:11.0","actor":"root","text":"run 20261226-125951-03cd16"}');
INSERT INTO part_history VALUES(14,'lab2-nvme1','{"at_ms":1798290004931,"what":"failed","host":"lab-2","position":"0000:00:12.0","actor":"root","text":"run 20261226-125951-03cd16: storage-verify: medium error: io_u error on file nvme1: No data available: write offset=2097152, buflen=131072 (seed 0x3d54d3c7121d7dd9)"}');
INSERT INTO part_history VALUES(15,'psu-0042','{"at_ms":1798290146908,"what":"stocked","host":"","position":"","actor":"root","text":"to the spares"}');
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
INSERT INTO parts VALUES('5054:00ff:fe00:0001','hca','soft-roce on virtio-net','installed','lab-1','sound',0,'lab-1','{"serial":"5054:00ff:fe00:0001","kind":"hca","model":"Soft-RoCE on virtio-net","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-1","position":"0000:00:10.0","slot":"","reported_model":"Soft-RoCE on virtio-net","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798289991088,"left_ms":0,"seen_ms":1798289991088,"passed_ms":1798289991088,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab1','host','qemu q35','installed','lab-1','sound',0,'lab-1','{"serial":"LAB1","kind":"host","model":"QEMU q35","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-1","position":"","slot":"","reported_model":"QEMU q35","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798289991088,"left_ms":0,"seen_ms":1798289991088,"passed_ms":1798289991088,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab1-nvme0','drive','qemu nvme ctrl','installed','lab-1','sound',0,'lab-1','{"serial":"LAB1-NVME0","kind":"drive","model":"QEMU NVMe Ctrl","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-1","position":"0000:00:11.0","slot":"","reported_model":"QEMU NVMe Ctrl","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798289991088,"left_ms":0,"seen_ms":1798289991088,"passed_ms":1798289991088,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab1-nvme1','drive','qemu nvme ctrl','installed','lab-1','sound',0,'lab-1','{"serial":"LAB1-NVME1","kind":"drive","model":"QEMU NVMe Ctrl","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-1","position":"0000:00:12.0","slot":"","reported_model":"QEMU NVMe Ctrl","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798289991088,"left_ms":0,"seen_ms":1798289991088,"passed_ms":1798289991088,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('5054:00ff:fe00:0002','hca','soft-roce on virtio-net','installed','lab-2','sound',0,'lab-2','{"serial":"5054:00ff:fe00:0002","kind":"hca","model":"Soft-RoCE on virtio-net","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-2","position":"0000:00:10.0","slot":"","reported_model":"Soft-RoCE on virtio-net","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798290004931,"left_ms":0,"seen_ms":1798290004931,"passed_ms":0,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab2','host','qemu q35','installed','lab-2','sound',0,'lab-2','{"serial":"LAB2","kind":"host","model":"QEMU q35","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-2","position":"","slot":"","reported_model":"QEMU q35","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798290004931,"left_ms":0,"seen_ms":1798290004931,"passed_ms":0,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab2-nvme0','drive','qemu nvme ctrl','installed','lab-2','sound',0,'lab-2','{"serial":"LAB2-NVME0","kind":"drive","model":"QEMU NVMe Ctrl","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-2","position":"0000:00:11.0","slot":"","reported_model":"QEMU NVMe Ctrl","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798290004931,"left_ms":0,"seen_ms":1798290004931,"passed_ms":1798290004931,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('lab2-nvme1','drive','qemu nvme ctrl','installed','lab-2','sound',0,'lab-2','{"serial":"LAB2-NVME1","kind":"drive","model":"QEMU NVMe Ctrl","vendor":"","warranty_end":"","location":"","note":"","state":"installed","host":"lab-2","position":"0000:00:12.0","slot":"","reported_model":"QEMU NVMe Ctrl","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":1798290004931,"left_ms":0,"seen_ms":1798290004931,"passed_ms":0,"cleared_ms":0,"trial_ms":0,"emulated":true}');
INSERT INTO parts VALUES('psu-0042','psu','ecd-3000','spare','','sound',0,NULL,'{"serial":"PSU-0042","kind":"psu","model":"ECD-3000","vendor":"","warranty_end":"","location":"Cage 2","note":"","state":"spare","host":"","position":"","slot":"","reported_model":"","firmware":"","trust":"sound","fault":"","ticket":0,"placed_ms":0,"left_ms":0,"seen_ms":0,"passed_ms":0,"cleared_ms":0,"trial_ms":0,"emulated":false}');
CREATE TABLE pools (
  name TEXT PRIMARY KEY,
  plan TEXT NOT NULL
, erases INTEGER NOT NULL DEFAULT 1);
INSERT INTO pools VALUES('training','thorough',1);
INSERT INTO pools VALUES('burn','revalidate',0);
CREATE TABLE repairs (
  id BIGINT PRIMARY KEY,
  cluster TEXT NOT NULL,
  node TEXT NOT NULL,
  is_open INTEGER NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO repairs VALUES(1,'default','worker-1',1,'{"id":1,"cluster":"default","node":"worker-1","host":"","target_host":"","phase":"recommended","action":"reboot","recommended":"reboot","summary":"xid-119 on 0000:3b:00.0","rule":"rule 4: the lightest fix for xid-119 is reboot","data_lost":"running jobs and memory; its disks are kept","evidence":[{"name":"xid-119","summary":"xid-119 on 0000:3b:00.0","severity":"critical","action":"reboot","mapped":true,"hardware":false,"device":"0000:3b:00.0","serial":"","uuid":"","description":"The GPU''s system processor did not answer the driver in time. The program that is named only met the fault.","count":1,"peak_temperature_c":null,"xids":[119],"sxids":[],"signals":[{"name":"xid-119","mnemonic":"GSP_RPC_TIMEOUT","device":"0000:3b:00.0","count":1,"side":"guest"}],"line_number":0,"since_ms":1798290144434,"line":"NVRM: Xid (PCI:0000:3b:00): 119"}],"requests":[],"needs_person":false,"was_upgraded":false,"approved_by":"","is_approved_by_person":false,"skips_wait":false,"held_by":"shadow","held_because":"it would go ahead now, but for shadow mode","outcome":"","opened_ms":1798290144434,"phase_ms":1798290144434,"wait_began_ms":0,"acted_ms":0,"ended_ms":0}');
CREATE TABLE run_figures (
  run_id TEXT PRIMARY KEY,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  profile TEXT NOT NULL,
  at_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO run_figures VALUES('20261226-125913-2f5754','lab-1','lab',1798289991075,'{"run_id":"20261226-125913-2f5754","host":"lab-1","profile":"lab","profile_reference":"lab","at_ms":1798289991075,"emulated":true,"verdict":"pass","missed_a_limit":false,"checks":[{"check":"ib-port","load":"7a674170e33d0617","parts":[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"rate","unit":"Gb/s","values":[2.5]}]}]},{"check":"ib-bandwidth","load":"124600b06915c066","parts":[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"write_bandwidth","unit":"Gb/s","values":[0.17574]},{"figure":"read_bandwidth","unit":"Gb/s","values":[0.19118]}]}]},{"check":"ib-latency","load":"ec7c64882d6992ab","parts":[{"part":"rxe0","kind":"hca","model":"Soft-RoCE on virtio-net","firmware":"","position":"0000:00:10.0","readings":[{"figure":"write_latency","unit":"us","values":[20]},{"figure":"read_latency","unit":"us","values":[34.58]}]}]},{"check":"storage-throughput","load":"7f1e7874a5e0a912","parts":[{"part":"nvme0","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:11.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[362.79]},{"figure":"random_read","unit":"IOPS","values":[1695.8]},{"figure":"read_latency_p99","unit":"us","values":[19268]},{"figure":"sequential_write","unit":"MB/s","values":[142.21]},{"figure":"random_write","unit":"IOPS","values":[420.29]}]},{"part":"nvme1","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:12.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[228.89]},{"figure":"random_read","unit":"IOPS","values":[7551.1]},{"figure":"read_latency_p99","unit":"us","values":[7569.4]},{"figure":"sequential_write","unit":"MB/s","values":[268.65]},{"figure":"random_write","unit":"IOPS","values":[4377.2]}]}]},{"check":"storage-together","load":"4e92056f17639099","parts":[{"part":"host","kind":"host","model":"QEMU q35","firmware":"","position":"","readings":[{"figure":"total_read","unit":"MB/s","values":[1112.4]},{"figure":"total_write","unit":"MB/s","values":[1034.9]}]},{"part":"nvme0","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:11.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[565.1]},{"figure":"sequential_write","unit":"MB/s","values":[501]}]},{"part":"nvme1","kind":"drive","model":"QEMU NVMe Ctrl","firmware":"","position":"0000:00:12.0","readings":[{"figure":"sequential_read","unit":"MB/s","values":[547.26]},{"figure":"sequential_write","unit":"MB/s","values":[533.91]}]}]},{"check":"host-memory","load":"6a6ea21a156ccde4","parts":[{"part":"host","kind":"host","model":"QEMU q35","firmware":"","position":"","readings":[{"figure":"bandwidth","unit":"GB/s","values":[0.60942]}]}]}]}');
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
INSERT INTO runs VALUES('20261226-125913-2f5754','lab-1','revalidate','{"step":"finished","hosts":[{"name":"lab-1","prior_state":"unverified","may_have_vm":false,"stuck_reason":"","given_back":true}],"pending":[],"abort_reason":"","peer_let_down":false,"address_block":-1}','{"job":{"header":{"format":1,"id":"20261226-125913-2f5754","host":"lab-1","in_vm":true,"emulated":true,"image":"f4a2f217b58cb672","surveyed":true,"surveyed_on":"","parts":[{"kind":"host","name":"host","serial":"LAB1","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0001","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB1-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB1-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}],"last_seen":[{"kind":"host","name":"host","serial":"LAB1","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0001","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB1-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB1-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}],"criteria":{"profile":"lab","plan":"revalidate","every_part":true,"parts":[{"kind":"hca","count":1,"pci_ids":[],"positions":["0000:00:10.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":null},{"kind":"drive","count":2,"pci_ids":[],"positions":["0000:00:11.0","0000:00:12.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":16777216}],"checks":[{"name":"inventory","kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"gpu-state","kinds":["gpu"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"ib-port","kinds":["hca"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"gpu-transfer","kinds":["gpu"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"gpu-peer","kinds":["gpu"],"work":["bytes_verified"],"in_pairs":true,"uses":[],"with_peer":false},{"name":"gpu-memory","kinds":["gpu"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"gpu-sm","kinds":["gpu"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"gpu-stress","kinds":["gpu"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"nccl-local","kinds":["gpu"],"work":["bytes_verified"],"in_pairs":true,"uses":[],"with_peer":false},{"name":"ib-payload","kinds":["hca"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"ib-bandwidth","kinds":["hca"],"work":["operations_completed"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"ib-latency","kinds":["hca"],"work":["operations_completed"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"nccl-fabric","kinds":["gpu"],"work":["bytes_verified"],"in_pairs":true,"uses":["hca"],"with_peer":false},{"name":"storage-smart","kinds":["drive"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"storage-verify","kinds":["drive","filesystem"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"storage-throughput","kinds":["drive","filesystem"],"work":["operations_completed"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"storage-together","kinds":["drive"],"work":["operations_completed"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"host-cpu","kinds":["host"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"host-memory","kinds":["host"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false}],"limits":[{"check":"ib-port","figure":"rate","kind":"hca","min":2.5,"max":null,"unit":"Gb/s","provisional":false,"source":"what Soft-RoCE reports"},{"check":"ib-bandwidth","figure":"write_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-bandwidth","figure":"read_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-peer","figure":"write_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-peer","figure":"read_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-latency","figure":"write_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-latency","figure":"read_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_write","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_read","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_write","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"read_latency_p99","kind":"drive","min":null,"max":500000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"total_read","kind":"host","min":24,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"}],"norms":[]},"skews":[],"peer":"","pairings":[]},"checks":[{"name":"inventory","built_in":true,"read_only":false,"command":["requal-host-tests","--request-on-stdin"],"files":[],"kinds":["host","gpu","nvswitch","hca","drive","filesystem"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{},"estimate_s":0.5,"deadline_s":60},{"name":"gpu-state","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"settle":90},"estimate_s":8,"deadline_s":300},{"name":"ib-port","built_in":true,"read_only":false,"command":["requal-ib-tests","--request-on-stdin"],"files":[],"kinds":["hca"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"settle":3},"estimate_s":0.5,"deadline_s":120},{"name":"gpu-transfer","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":true,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":5,"size":536870912,"stall_limit":60},"estimate_s":17,"deadline_s":310},{"name":"gpu-peer","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":true,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":5,"size":536870912,"stall_limit":60},"estimate_s":15,"deadline_s":310},{"name":"gpu-memory","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":15,"rest":1,"stall_limit":60},"estimate_s":25,"deadline_s":930},{"name":"gpu-sm","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":10,"rounds":4096,"stall_limit":60},"estimate_s":18,"deadline_s":320},{"name":"gpu-stress","built_in":true,"read_only":false,"command":["requal-gpu-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":70,"matrix_size":8192,"stall_limit":60},"estimate_s":80,"deadline_s":440},{"name":"nccl-local","built_in":true,"read_only":false,"command":["requal-nccl-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":true,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":5,"size":8589934592,"stall_limit":60},"estimate_s":45,"deadline_s":1210},{"name":"ib-payload","built_in":true,"read_only":false,"command":["requal-ib-tests","--request-on-stdin"],"files":[],"kinds":["hca"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":0.5,"message_size":262144},"estimate_s":1,"deadline_s":121},{"name":"ib-bandwidth","built_in":true,"read_only":false,"command":["requal-ib-tests","--request-on-stdin"],"files":[],"kinds":["hca"],"in_turn":true,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":2,"message_size":65536,"queue_depth":16},"estimate_s":5,"deadline_s":124},{"name":"ib-latency","built_in":true,"read_only":false,"command":["requal-ib-tests","--request-on-stdin"],"files":[],"kinds":["hca"],"in_turn":true,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"iterations":100},"estimate_s":2,"deadline_s":120},{"name":"nccl-fabric","built_in":true,"read_only":false,"command":["requal-nccl-tests","--request-on-stdin"],"files":[],"kinds":["gpu"],"in_turn":false,"exclusive":false,"in_pairs":true,"uses":["hca"],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":5,"size":1073741824,"stall_limit":60},"estimate_s":25,"deadline_s":1210},{"name":"storage-smart","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{},"estimate_s":0.5,"deadline_s":120},{"name":"storage-verify","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive","filesystem"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"block_size":131072,"duration":0,"queue_depth":8,"size":16777216},"estimate_s":3,"deadline_s":900},{"name":"storage-throughput","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive","filesystem"],"in_turn":true,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"block_size":131072,"duration":2,"queue_depth":8,"size":16777216,"threads":1},"estimate_s":4.5,"deadline_s":604},{"name":"storage-together","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"block_size":131072,"duration":1,"queue_depth":8,"size":16777216},"estimate_s":3,"deadline_s":122},{"name":"host-cpu","built_in":true,"read_only":false,"command":["requal-host-tests","--request-on-stdin"],"files":[],"kinds":["host"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":0.3},"estimate_s":0.6,"deadline_s":120.6},{"name":"host-memory","built_in":true,"read_only":false,"command":["requal-host-tests","--request-on-stdin"],"files":[],"kinds":["host"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"duration":0,"rest":0.05,"size":8388608},"estimate_s":2,"deadline_s":1800}],"nccl_topology":"","peering":null,"site_faults":{"file":"","text":""}},"vm":{"cpus":2,"memory_bytes":805306368,"boot_deadline_s":120,"emulated":false},"image":{"id":"f4a2f217b58cb672","kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinuz","unpacked_kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinux","initramfs":"/root/.cache/requal/images/base-59d159af4e33d382/guest-f4a2f217b58cb672.cpio","root_disk":"/root/.cache/requal/images/base-59d159af4e33d382/root.erofs","manifest":"/root/.cache/requal/images/base-59d159af4e33d382/guest-f4a2f217b58cb672.json","gpu":null},"plan_reference":"revalidate","required_plan":"revalidate","short_of_required":[],"command":["requal","--state","/var/lib/requal","qualify","lab-1","--plan","revalidate"],"fingerprint":"808d8d0e5993d439","peers":[],"peer_dir":"","erases_drives":false,"repeat_faults":[],"campaign":0,"ticket_wait_ms":0,"topology":{"cells":[],"huge_page_kib":0,"mmio_window_mib":0,"binds_memory":false},"fatal_errors":{}}','pass',1798289953952,1798289991088,'');
INSERT INTO runs VALUES('20261226-125951-03cd16','lab-2','revalidate (in part)','{"step":"finished","hosts":[{"name":"lab-2","prior_state":"unverified","may_have_vm":false,"stuck_reason":"","given_back":true}],"pending":[],"abort_reason":"","peer_let_down":false,"address_block":-1}','{"job":{"header":{"format":1,"id":"20261226-125951-03cd16","host":"lab-2","in_vm":true,"emulated":true,"image":"f4a2f217b58cb672","surveyed":true,"surveyed_on":"","parts":[{"kind":"host","name":"host","serial":"LAB2","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0002","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB2-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}],"last_seen":[{"kind":"host","name":"host","serial":"LAB2","uuid":"","position":"","slot":"","model":"QEMU q35","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"hca","name":"rxe0","serial":"5054:00ff:fe00:0002","uuid":"","position":"0000:00:10.0","slot":"","model":"Soft-RoCE on virtio-net","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":null,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:10.0","device":"","port":1,"in_use_by":"","writable":false,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme0","serial":"LAB2-NVME0","uuid":"","position":"0000:00:11.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:11.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null},{"kind":"drive","name":"nvme1","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","model":"QEMU NVMe Ctrl","firmware":"","pci_id":"","link_speed_gts":null,"link_width":null,"capacity_bytes":16777216,"mount_point":"","responds":true,"holds_system":false,"reachable":true,"address":"0000:00:12.0","device":"","port":1,"in_use_by":"","writable":true,"expected":false,"ordinal":0,"write_allowance_bytes":null}],"criteria":{"profile":"lab","plan":"revalidate (in part)","every_part":false,"parts":[{"kind":"hca","count":1,"pci_ids":[],"positions":["0000:00:10.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":null},{"kind":"drive","count":2,"pci_ids":[],"positions":["0000:00:11.0","0000:00:12.0"],"mount_points":[],"firmware":[],"link_speed_gts":null,"link_width":null,"min_capacity_bytes":16777216}],"checks":[{"name":"storage-smart","kinds":["drive"],"work":["operations_verified"],"in_pairs":false,"uses":[],"with_peer":false},{"name":"storage-verify","kinds":["drive","filesystem"],"work":["bytes_verified"],"in_pairs":false,"uses":[],"with_peer":false}],"limits":[{"check":"ib-port","figure":"rate","kind":"hca","min":2.5,"max":null,"unit":"Gb/s","provisional":false,"source":"what Soft-RoCE reports"},{"check":"ib-bandwidth","figure":"write_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-bandwidth","figure":"read_bandwidth","kind":"hca","min":0.005,"max":null,"unit":"Gb/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-peer","figure":"write_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-peer","figure":"read_bandwidth","kind":"hca","min":0.008,"max":null,"unit":"Gb/s","provisional":false,"source":"above a lossy cable on an idle machine, and below a sound one on an overloaded one"},{"check":"ib-latency","figure":"write_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"ib-latency","figure":"read_latency","kind":"hca","min":null,"max":100000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"sequential_write","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_read","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"random_write","kind":"drive","min":100,"max":null,"unit":"IOPS","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-throughput","figure":"read_latency_p99","kind":"drive","min":null,"max":500000,"unit":"us","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"sequential_read","kind":"drive","min":12,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"},{"check":"storage-together","figure":"total_read","kind":"host","min":24,"max":null,"unit":"MB/s","provisional":false,"source":"far from healthy figures, since emulated speed swings with load"}],"norms":[]},"skews":[],"peer":"","pairings":[]},"checks":[{"name":"storage-smart","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{},"estimate_s":0.5,"deadline_s":120},{"name":"storage-verify","built_in":true,"read_only":false,"command":["requal-storage-tests","--request-on-stdin"],"files":[],"kinds":["drive","filesystem"],"in_turn":false,"exclusive":false,"in_pairs":false,"uses":[],"may_use":[],"with_peer":false,"in_soak":false,"group":{"leader":{"host":"","port":0},"size":1,"index":0},"settings":{"block_size":131072,"duration":0,"queue_depth":8,"size":16777216},"estimate_s":3,"deadline_s":900}],"nccl_topology":"","peering":null,"site_faults":{"file":"","text":""}},"vm":{"cpus":2,"memory_bytes":805306368,"boot_deadline_s":120,"emulated":false},"image":{"id":"f4a2f217b58cb672","kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinuz","unpacked_kernel":"/root/.cache/requal/images/base-59d159af4e33d382/vmlinux","initramfs":"/root/.cache/requal/images/base-59d159af4e33d382/guest-f4a2f217b58cb672.cpio","root_disk":"/root/.cache/requal/images/base-59d159af4e33d382/root.erofs","manifest":"/root/.cache/requal/images/base-59d159af4e33d382/guest-f4a2f217b58cb672.json","gpu":null},"plan_reference":"revalidate","required_plan":"revalidate","short_of_required":["inventory","gpu-state","ib-port","gpu-transfer","gpu-peer","gpu-memory","gpu-sm","gpu-stress","nccl-local","ib-payload","ib-bandwidth","ib-latency","nccl-fabric","storage-throughput","storage-together","host-cpu","host-memory"],"command":["requal","--state","/var/lib/requal","qualify","lab-2","--plan","revalidate"],"fingerprint":"6a48b695717fddc7","peers":[],"peer_dir":"","erases_drives":false,"repeat_faults":[],"campaign":0,"ticket_wait_ms":0,"topology":{"cells":[],"huge_page_kib":0,"mmio_window_mib":0,"binds_memory":false},"fatal_errors":{}}','fail',1798289991327,1798290004931,'');
CREATE TABLE servers (
  id TEXT PRIMARY KEY,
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
INSERT INTO stock_minimums VALUES('psu','','{"kind":"psu","model":"","ready":0,"untested":1,"minimum":2,"is_low":true}');
CREATE TABLE ticket_deadlines (
  impact TEXT PRIMARY KEY,
  respond_ms BIGINT NOT NULL,
  restore_ms BIGINT NOT NULL
);
INSERT INTO ticket_deadlines VALUES('outage',7200000,172800000);
CREATE TABLE ticket_deliveries (
  ticket BIGINT NOT NULL REFERENCES tickets ON DELETE CASCADE,
  tracker TEXT NOT NULL,
  due_ms BIGINT NOT NULL,
  is_watched INTEGER NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (ticket, tracker)
);
CREATE TABLE tickets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  state TEXT NOT NULL,
  title TEXT NOT NULL,
  reproduce TEXT NOT NULL,
  faults TEXT NOT NULL,
  opened_ms BIGINT NOT NULL,
  closed_ms BIGINT NOT NULL,
  note TEXT NOT NULL,
  repair_proven INTEGER NOT NULL
, course TEXT NOT NULL DEFAULT '{}', tending TEXT NOT NULL DEFAULT '{}', due_ms BIGINT NOT NULL DEFAULT 0, host TEXT REFERENCES hosts ON DELETE CASCADE);
INSERT INTO tickets VALUES(1,'open','nvme1 (serial LAB2-NVME1, at 0000:00:12.0): medium error: io_u error on file nvme1: No data available: write offset=2097152, buflen=131072 (seed 0x3d54d3c7121d7dd9)','requal --state /var/lib/requal qualify lab-2 --plan revalidate --only=storage-verify','[{"finding":{"verdict":"fail","check":"storage-verify","part":"nvme1","kind":"drive","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","code":"io-error","summary":"medium error: io_u error on file nvme1: No data available: write offset=2097152, buflen=131072 (seed 0x3d54d3c7121d7dd9)","measured":"","expected":""},"run_id":"20261226-125951-03cd16","times_seen":1},{"finding":{"verdict":"fail","check":"health","part":"nvme1","kind":"drive","serial":"LAB2-NVME1","uuid":"","position":"0000:00:12.0","slot":"","code":"drive-media-error","summary":"the test VM saw drive-media-error on nvme1 during the run. A drive could not read or write a block. (critical medium error, dev nvme1n1, sector 4096 op 0x1:(WRITE) flags 0x8800 phys_seg 1 prio class 2)","measured":"","expected":""},"run_id":"20261226-125951-03cd16","times_seen":1}]',1798290004931,0,'',0,'{"impact":"outage","resolution":"unknown","campaign":0,"withheld_until_ms":0,"respond_by_ms":1798293604931,"restore_by_ms":1798376404931,"responded_ms":1798290146982,"restored_ms":0}','{"unsaid":[],"is_said_open":true,"clock_ms":1798290004931,"breaches":[],"reopenings":0,"before_reopening":null,"resolved_parts":[],"validations_left":0,"validation_asker":"","validation_obstacle":""}',1798376404932,'lab-2');
INSERT INTO tickets VALUES(2,'open','leaf1 port 2 to spine1 port 1: line 3 of the cabling plan has leaf1 port 3 to spine1 port 1','requal fabric scan','[{"finding":{"verdict":"fail","check":"fabric","part":"leaf1 port 2 to spine1 port 1","kind":"host","serial":"","uuid":"","position":"0x00000000000000a1 and 0x00000000000000b1","slot":"","code":"miscabled","summary":"leaf1 port 2 to spine1 port 1: line 3 of the cabling plan has leaf1 port 3 to spine1 port 1","measured":"","expected":""},"run_id":"","times_seen":1}]',1799086076990,0,'',0,'{"impact":"degradation","resolution":"unknown","campaign":0,"withheld_until_ms":0,"respond_by_ms":1799345276990,"restore_by_ms":1801678076990,"responded_ms":0,"restored_ms":0,"first_host_name":"","fabric_subject":"a1:2-b1:1"}','{"unsaid":[],"is_said_open":true,"clock_ms":1799086076990,"breaches":[],"reopenings":0,"before_reopening":null,"resolved_parts":[]}',1,NULL);
CREATE TABLE tokens (
  hash TEXT PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  cluster TEXT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO tokens VALUES('24605f15687812f42ea0cccf1e6b3e4089b29d525e087d2054fc192febf2f715','worker-1','default','{"name":"worker-1","role":"agent","cluster":"default","node":"worker-1","host":"","created_ms":1798290144147,"revoked_ms":0}');
INSERT INTO tokens VALUES('7b0a3b356f4d9e18d75c9883c583d42abebbfc0d67585d827163fe3f30f5c98e','ann','','{"name":"ann","role":"approver","cluster":"","node":"","host":"","created_ms":1798290144246,"revoked_ms":1798290144348}');
CREATE TABLE webhook_places (
  name TEXT PRIMARY KEY,
  last_event BIGINT NOT NULL
);
CREATE TABLE window_hosts (
  window_id BIGINT NOT NULL REFERENCES maintenance_windows ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  PRIMARY KEY (window_id, host)
);
INSERT INTO window_hosts VALUES(1,'gpu003');
CREATE TABLE window_lists (
  window_id BIGINT NOT NULL REFERENCES maintenance_windows ON DELETE CASCADE,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  PRIMARY KEY (window_id, host)
);
INSERT INTO window_lists VALUES(1,'gpu003');
CREATE TABLE window_news (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE);
CREATE TABLE withdrawals (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  cluster TEXT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE work_leases (
  name TEXT PRIMARY KEY,
  server TEXT NOT NULL,
  fence BIGINT NOT NULL
);
INSERT INTO work_leases VALUES('site','',1798290144672);
INSERT INTO work_leases VALUES('cluster default','',1798290144672);
CREATE TABLE host_wiring (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  record TEXT NOT NULL
);
CREATE TABLE documents (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (kind, name)
);
INSERT INTO documents VALUES('plan','brief',replace('name: brief\nchecks: [host-cpu]\n','\n',char(10)));
INSERT INTO documents VALUES('cabling','',replace('from,from_port,to,to_port\ngpu1,mlx5_0,leaf1,1\nleaf1,3,spine1,1\n','\n',char(10)));
CREATE TABLE former_names (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  name TEXT NOT NULL,
  past_audit BIGINT NOT NULL,
  last_audit BIGINT NOT NULL,
  PRIMARY KEY (host, last_audit)
);
INSERT INTO former_names VALUES('rack7-a','gpu071',0,49);
CREATE TABLE validation_requests (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  ended_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
INSERT INTO validation_requests VALUES(1,'rack7-a',0,'{"origin":"engine","requester":"root","why":"its tenant has left","choices":{"plan":"","only":[],"duration_s":null,"peers":[],"takes_no_peer":false,"longest_boot_s":null,"image":"","runs_once":false},"faults":["xid-79"],"repeat_faults":[],"program":[],"cluster":"","repair":0,"campaign":0,"ticket_wait_ms":0,"job_cluster":"","start_by_ms":0,"owner":null,"state":"waiting","since_ms":1799056651406,"attempts":0,"not_before_ms":0,"waits_for":"","waiting_since_ms":0,"is_announced":true,"key":"","run":"","cancel_reason":"","ended_ms":0,"result":null}');
CREATE TABLE validation_progress (
  request BIGINT PRIMARY KEY REFERENCES validation_requests ON DELETE CASCADE,
  record TEXT NOT NULL
);
CREATE TABLE networks (
  name TEXT PRIMARY KEY,
  heading TEXT NOT NULL,
  survey TEXT NOT NULL
);
INSERT INTO networks VALUES('subnet-1','{"name":"subnet-1","revision":1,"read_ms":1799086076895,"is_scheduled":false,"switches":[161,177]}','{"map":{"read_ms":1799086076895,"is_ethernet":false,"has_links":true,"has_counters":false,"nodes":[{"guid":17,"description":"gpu1 mlx5_0","is_switch":false,"device_id":0,"lid":2,"routes":"","host":"","part":"","position":""},{"guid":161,"description":"leaf1","is_switch":true,"device_id":0,"lid":1,"routes":"","host":"","part":"","position":""},{"guid":177,"description":"spine1","is_switch":true,"device_id":0,"lid":3,"routes":"","host":"","part":"","position":""}],"links":[{"a":{"node":17,"port":1},"b":{"node":161,"port":1},"lanes":4,"lane_gbps":106.25,"state":"up","most_lanes":4,"most_lane_gbps":106.25,"bytes":-1,"port_name":""},{"a":{"node":161,"port":2},"b":{"node":177,"port":1},"lanes":4,"lane_gbps":106.25,"state":"up","most_lanes":4,"most_lane_gbps":106.25,"bytes":-1,"port_name":""}],"readings":[],"uncounted":[],"silent":[],"cables":[],"unread":[]},"counted_ms":0,"trends":[],"findings":[{"code":"miscabled","summary":"leaf1 port 2 to spine1 port 1: line 3 of the cabling plan has leaf1 port 3 to spine1 port 1","ends":[{"node":"leaf1","port":2,"port_name":"","guid":"0x00000000000000a1","host":"","part":"","position":"","cable":""},{"node":"spine1","port":1,"port_name":"","guid":"0x00000000000000b1","host":"","part":"","position":"","cable":""}],"subject":"a1:2-b1:1","is_of_a_host":false,"ticket":2}],"waived":[],"notes":["No error counters were given; ibqueryerrors prints them."],"unread":[]}');
CREATE TABLE network_hosts (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  network TEXT NOT NULL REFERENCES networks ON DELETE CASCADE,
  leaves TEXT NOT NULL,
  faults BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (host, network)
);
CREATE TABLE host_ports (
  host TEXT PRIMARY KEY REFERENCES hosts ON DELETE CASCADE,
  changed_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
CREATE TABLE campaign_groups (
  campaign BIGINT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
  kind TEXT NOT NULL,
  number BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (campaign, kind, number)
);
CREATE TABLE acceptances (
  name TEXT PRIMARY KEY,
  is_open INTEGER NOT NULL,
  record TEXT NOT NULL,
  document TEXT NOT NULL
);
INSERT INTO acceptances VALUES('po-4711',1,'{"name":"po-4711","spec":{"kind":"validation","pool":"new","rack":"","hosts":"","cluster":"","plan":"acceptance","only":[],"duration_s":null,"no_peer":false,"window_s":0,"per_pool":256,"per_rack":4,"power_steps":1,"reserve":0,"breaker_window_s":600,"image":"","trial_hosts":3,"focus":[]},"packing_list":[{"host":"gpu090","kind":"gpu","serial":"1652520012345","model":"","firmware":""}],"pass":1,"stage":"inventory","stage_ms":1799086077291,"campaign":0,"group_campaigns":[],"retests_fabric":false,"is_cancelled":false,"started_by":"root","started_ms":1799086077291,"hosts":[{"name":"gpu090","is_due":true,"pass":0,"inventory":{"state":"waiting","reason":"","ticket":null,"runs":[]},"burn_in":{"state":"waiting","reason":"","ticket":null,"runs":[]},"groups":{"state":"waiting","reason":"","ticket":null,"runs":[]},"bad_rail":null,"verdict":"inconclusive","serials":[],"judged_ms":0},{"name":"gpu091","is_due":true,"pass":0,"inventory":{"state":"waiting","reason":"","ticket":null,"runs":[]},"burn_in":{"state":"waiting","reason":"","ticket":null,"runs":[]},"groups":{"state":"waiting","reason":"","ticket":null,"runs":[]},"bad_rail":null,"verdict":"inconclusive","serials":[],"judged_ms":0}]}','');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('audit',62);
INSERT INTO sqlite_sequence VALUES('part_history',15);
INSERT INTO sqlite_sequence VALUES('tickets',2);
INSERT INTO sqlite_sequence VALUES('events',24);
INSERT INTO sqlite_sequence VALUES('campaigns',1);
INSERT INTO sqlite_sequence VALUES('maintenance_windows',1);
INSERT INTO sqlite_sequence VALUES('validation_requests',1);
CREATE UNIQUE INDEX hosts_by_lower_name ON hosts (lower(name));
CREATE INDEX runs_by_host ON runs (host, started_ms);
CREATE INDEX audit_by_host ON audit (host, id);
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
CREATE INDEX hosts_by_place ON hosts (pool, rack, name, state, tenant);
CREATE INDEX hosts_by_state ON hosts (state, pool, rack, name);
CREATE INDEX figure_histories_by_age ON figure_histories (measured_ms);
CREATE INDEX figure_histories_flagged ON figure_histories (name) WHERE is_flagged = 1;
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
CREATE INDEX unsettled_hosts ON hosts (unsettled_ms) WHERE unsettled_tries >= 3;
CREATE INDEX hosts_by_folder ON hosts (folder) WHERE folder <> '';
CREATE INDEX former_names_by_name ON former_names (name);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
CREATE INDEX validation_requests_by_host ON validation_requests (host, ended_ms);
CREATE INDEX validation_requests_by_end ON validation_requests (ended_ms, id);
CREATE INDEX tickets_by_host ON tickets (host, id);
CREATE UNIQUE INDEX one_open_ticket_a_host ON tickets (host) WHERE state = 'open';
CREATE INDEX network_hosts_by_leaves ON network_hosts (leaves);
PRAGMA user_version = 7;
COMMIT;
