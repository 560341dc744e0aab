CREATE TABLE validation_progress (
  request BIGINT PRIMARY KEY REFERENCES validation_requests ON DELETE CASCADE,
  record TEXT NOT NULL
);
