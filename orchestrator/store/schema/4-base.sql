CREATE TABLE pools (
  name TEXT PRIMARY KEY,
  plan TEXT NOT NULL
);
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
  last_fence BIGINT NOT NULL DEFAULT 0,
  permits TEXT NOT NULL DEFAULT '{}',
  recent_writes TEXT NOT NULL DEFAULT '[]',
  tenant TEXT NOT NULL DEFAULT '',
  vms TEXT NOT NULL DEFAULT '[]'
);
CREATE UNIQUE INDEX hosts_by_lower_name ON hosts (lower(name));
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
  ended_ms BIGINT NOT NULL,
  abort_request TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_host ON runs (host, started_ms);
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
  repair_proven INTEGER NOT NULL,
  course TEXT NOT NULL DEFAULT '{}',
  tending TEXT NOT NULL DEFAULT '{}',
  due_ms BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tickets_by_host ON tickets (host, id);
CREATE UNIQUE INDEX one_open_ticket_a_host ON tickets (host) WHERE state = 'open';
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  actor TEXT NOT NULL,
  host TEXT NOT NULL,
  action TEXT NOT NULL,
  detail TEXT NOT NULL,
  cluster TEXT NOT NULL DEFAULT '',
  node TEXT NOT NULL DEFAULT '',
  repair BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX audit_by_host ON audit (host, id);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
CREATE INDEX audit_by_cluster ON audit (cluster, id);
CREATE INDEX audit_by_repair ON audit (repair, id);
CREATE INDEX hosts_by_tenant ON hosts (tenant);
CREATE TABLE engine_records (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (kind, name)
);
CREATE TABLE repairs (
  id BIGINT PRIMARY KEY,
  cluster TEXT NOT NULL,
  node TEXT NOT NULL,
  is_open INTEGER NOT NULL,
  record TEXT NOT NULL
);
CREATE INDEX repairs_by_cluster ON repairs (cluster, id);
CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms BIGINT NOT NULL,
  cluster TEXT NOT NULL,
  host TEXT NOT NULL,
  record TEXT NOT NULL
);
CREATE INDEX events_by_host ON events (host, id);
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
