-- The policy as the log last described it, masked, so that an edit can be told as a difference.
CREATE TABLE logged_rules (rule TEXT PRIMARY KEY) STRICT;
