CREATE INDEX tickets_by_due ON tickets (due_ms);
CREATE INDEX tickets_by_state ON tickets (state, id);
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
CREATE INDEX ticket_deliveries_by_due ON ticket_deliveries (tracker, due_ms, ticket);
CREATE INDEX ticket_deliveries_watched ON ticket_deliveries (tracker, is_watched, ticket);
