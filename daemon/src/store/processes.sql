-- Headless commands that may have processes, for the next daemon to end after a crash.
CREATE TABLE process_trees (mark TEXT PRIMARY KEY, leader TEXT) STRICT;

CREATE TABLE approved_settings (digest TEXT PRIMARY KEY) STRICT;
