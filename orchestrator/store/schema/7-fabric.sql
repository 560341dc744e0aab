-- A ticket of a link between switches has no host. Neither database can drop NOT NULL as the other does.
ALTER TABLE tickets ADD COLUMN owner TEXT REFERENCES hosts ON DELETE CASCADE;
UPDATE tickets SET owner = host;
DROP INDEX tickets_by_host;
DROP INDEX one_open_ticket_a_host;
ALTER TABLE tickets DROP COLUMN host;
ALTER TABLE tickets RENAME COLUMN owner TO host;
CREATE INDEX tickets_by_host ON tickets (host, id);
CREATE UNIQUE INDEX one_open_ticket_a_host ON tickets (host) WHERE state = 'open';
ALTER TABLE hosts ADD COLUMN serial TEXT NOT NULL DEFAULT '';
CREATE TABLE networks (
  name TEXT PRIMARY KEY,
  heading TEXT NOT NULL,
  survey TEXT NOT NULL
);
CREATE TABLE network_hosts (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  network TEXT NOT NULL REFERENCES networks ON DELETE CASCADE,
  leaves TEXT NOT NULL,
  faults BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (host, network)
);
CREATE INDEX network_hosts_by_leaves ON network_hosts (leaves);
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
