-- What commit 02d844a stored for one run of charging.py.
BEGIN TRANSACTION;
CREATE TABLE webmcp_keys (name TEXT PRIMARY KEY, record TEXT, expires REAL);
INSERT INTO "webmcp_keys" VALUES('6f6b3cb15c28b5c80d185bbf0ff65d62a05dc272a572bc523ef02f45067dec95','{"format": 1, "call": "2d742f9aa4f49da59a227f7fc050df595257a5ee58b4b4bdeb58ebb119ba4e10", "credentials": [], "started": 1798907064.3335905, "run": "624c3c490cc1ed44", "answer": {"status": "ok", "reason": "completed", "http_status": 200, "text": "\"paid\"", "fields": {}, "effects": {}, "repeat": false}}',1.79899346440954494476e+09);
CREATE INDEX webmcp_expiry ON webmcp_keys (expires);
COMMIT;
PRAGMA user_version = 1;
