ALTER TABLE hosts ADD COLUMN folder TEXT NOT NULL DEFAULT '';
CREATE INDEX hosts_by_folder ON hosts (folder) WHERE folder <> '';
ALTER TABLE holds ADD COLUMN allows_qualify INTEGER NOT NULL DEFAULT 0;
-- The audit log keeps the name that a host had, in the entries past one id and up to another.
CREATE TABLE former_names (
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  name TEXT NOT NULL,
  past_audit BIGINT NOT NULL,
  last_audit BIGINT NOT NULL,
  PRIMARY KEY (host, last_audit)
);
CREATE INDEX former_names_by_name ON former_names (name);
ALTER TABLE audit ADD COLUMN run TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN ticket BIGINT NOT NULL DEFAULT 0;
-- Earlier entries name their run or ticket only in words: "run ID: ..." or "ticket 4, ...".
DROP TRIGGER audit_is_never_changed;
UPDATE audit SET run = substr(detail, 5, instr(replace(substr(detail, 5), ':', ' ') || ' ', ' ') - 1)
  WHERE detail LIKE 'run %'
  AND substr(detail, 5, instr(replace(substr(detail, 5), ':', ' ') || ' ', ' ') - 1)
    IN (SELECT id FROM runs);
UPDATE audit SET ticket = coalesce((SELECT max(tickets.id) FROM tickets
    WHERE tickets.host = audit.host AND (audit.detail LIKE 'ticket ' || tickets.id || ':%'
      OR audit.detail LIKE 'ticket ' || tickets.id || ',%')), 0)
  WHERE action LIKE 'ticket %';
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
  BEGIN SELECT RAISE(ABORT, 'the audit log is only appended to'); END;
