CREATE TABLE validation_requests (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
  ended_ms BIGINT NOT NULL,
  record TEXT NOT NULL
);
CREATE INDEX validation_requests_by_host ON validation_requests (host, ended_ms);
CREATE INDEX validation_requests_by_end ON validation_requests (ended_ms, id);
