BEGIN TRANSACTION;
CREATE TABLE checks (
    job INTEGER PRIMARY KEY AUTOINCREMENT, sha TEXT, name TEXT, state TEXT, description TEXT, url TEXT, log TEXT,
    UNIQUE (sha, name));
INSERT INTO "checks" VALUES(1,'57bc30b633619d9ab69289c4d04c4da7f694f3e8','miyabi/review','success','proven, score 100: A test fails on the base and not with this change, and none was weakened.','local://project/pull/6','');
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, body TEXT, author TEXT, created_at TEXT, updated_at TEXT);
INSERT INTO "comments" VALUES(1,1,'<!-- miyabi:status 1 -->
**Miyabi: reviewing**

- Pull request: #6
- Gate: proven, score 100: A test fails on the base and not with this change, and none was weakened.
- Cost: 1 engine call, price not reported','maintainer','2026-12-26T12:51:41Z','2026-12-26T12:51:42Z');
INSERT INTO "comments" VALUES(2,2,'<!-- miyabi:status 2 -->
**Miyabi: implementing**

- Cost: 1 engine call, price not reported','maintainer','2026-12-26T12:51:43Z','2026-12-26T12:51:43Z');
INSERT INTO "comments" VALUES(3,3,'<!-- miyabi:status 3 -->
**Miyabi: implementing**

- Gate: proven, score 100: A test fails on the base and not with this change, and none was weakened.
- Cost: 1 engine call, price not reported','maintainer','2026-12-26T12:51:44Z','2026-12-26T12:51:46Z');
INSERT INTO "comments" VALUES(4,4,'<!-- miyabi:status 4 -->
**Miyabi: blocked**

The gate''s verdict is not passed, score 60: The test check fails, newly: test\_app.Test.test\_it.


Deal with the findings, then run `miyabi run 4 --retry`.

- Gate: not passed, score 60: The test check fails, newly: test\_app.Test.test\_it.
- Cost: 1 engine call, price not reported','maintainer','2026-12-26T12:51:46Z','2026-12-26T12:51:47Z');
INSERT INTO "comments" VALUES(5,5,'<!-- miyabi:status 5 -->
**Miyabi: analyzing**','maintainer','2026-12-26T12:51:48Z','2026-12-26T12:51:48Z');
CREATE TABLE dependencies (number INTEGER, blocker INTEGER, PRIMARY KEY (number, blocker));
CREATE TABLE edits (number INTEGER, editor TEXT, edited_at TEXT);
CREATE TABLE items (
    number INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, body TEXT NOT NULL, state TEXT NOT NULL,
    author TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, closed_at TEXT, parent INTEGER,
    branch TEXT, base TEXT, head TEXT, draft INTEGER, merge_commit TEXT);
INSERT INTO "items" VALUES(1,'With a pull request','','open','maintainer','2026-12-26T12:51:38Z','2026-12-26T12:51:42Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(2,'Coded','','open','maintainer','2026-12-26T12:51:39Z','2026-12-26T12:51:43Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(3,'Judged','','open','maintainer','2026-12-26T12:51:39Z','2026-12-26T12:51:44Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(4,'Break it','','open','maintainer','2026-12-26T12:51:39Z','2026-12-26T12:51:47Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(5,'Approved','','open','maintainer','2026-12-26T12:51:40Z','2026-12-26T12:51:48Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(6,'feat: With a pull request','<!-- miyabi:begin evidence -->
Closes #1

### Proven · score 100/100

A test fails on the base and not with this change, and none was weakened.

| Check | Command | Before | After |
| --- | --- | --- | --- |
| test | `python3 -m unittest` | green: 1 passed | green: 2 passed |

**Red on the base, green now**

- `test_f1.Test.test_it`

**Findings**

- **note** (reading): No model read the diff, since the engine cannot be asked questions.

Judged `57bc30b63361` against `f9c4fe24cb6b`. Files changed: 2; lines: 9. The checks ran **without a sandbox**.

Cost: 1 engine call, price not reported.
<!-- miyabi:end evidence -->','open','maintainer','2026-12-26T12:51:42Z','2026-12-26T12:51:42Z',NULL,NULL,'miyabi/issue-1','main','57bc30b633619d9ab69289c4d04c4da7f694f3e8',0,NULL);
CREATE TABLE label_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, label TEXT, added INTEGER, actor TEXT, created_at TEXT);
INSERT INTO "label_events" VALUES(1,1,'type:feature',1,'maintainer','2026-12-26T12:51:38Z');
INSERT INTO "label_events" VALUES(2,1,'trigger:agent-execute',1,'maintainer','2026-12-26T12:51:38Z');
INSERT INTO "label_events" VALUES(3,1,'state:pending',1,'maintainer','2026-12-26T12:51:38Z');
INSERT INTO "label_events" VALUES(4,2,'type:feature',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(5,2,'trigger:agent-execute',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(6,2,'state:pending',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(7,3,'type:feature',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(8,3,'trigger:agent-execute',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(9,3,'state:pending',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(10,4,'type:feature',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(11,4,'trigger:agent-execute',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(12,4,'state:pending',1,'maintainer','2026-12-26T12:51:39Z');
INSERT INTO "label_events" VALUES(13,5,'type:feature',1,'maintainer','2026-12-26T12:51:40Z');
INSERT INTO "label_events" VALUES(14,5,'trigger:agent-execute',1,'maintainer','2026-12-26T12:51:40Z');
INSERT INTO "label_events" VALUES(15,5,'state:pending',1,'maintainer','2026-12-26T12:51:40Z');
INSERT INTO "label_events" VALUES(16,1,'priority:P2-Medium',1,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(17,1,'severity:Sev.4-Low',1,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(18,1,'state:analyzing',1,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(19,1,'state:pending',0,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(20,1,'state:implementing',1,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(21,1,'state:analyzing',0,'maintainer','2026-12-26T12:51:41Z');
INSERT INTO "label_events" VALUES(22,1,'state:reviewing',1,'maintainer','2026-12-26T12:51:42Z');
INSERT INTO "label_events" VALUES(23,1,'state:implementing',0,'maintainer','2026-12-26T12:51:42Z');
INSERT INTO "label_events" VALUES(24,2,'priority:P2-Medium',1,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(25,2,'severity:Sev.4-Low',1,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(26,2,'state:analyzing',1,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(27,2,'state:pending',0,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(28,2,'state:implementing',1,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(29,2,'state:analyzing',0,'maintainer','2026-12-26T12:51:43Z');
INSERT INTO "label_events" VALUES(30,3,'priority:P2-Medium',1,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(31,3,'severity:Sev.4-Low',1,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(32,3,'state:analyzing',1,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(33,3,'state:pending',0,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(34,3,'state:implementing',1,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(35,3,'state:analyzing',0,'maintainer','2026-12-26T12:51:44Z');
INSERT INTO "label_events" VALUES(36,4,'priority:P2-Medium',1,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(37,4,'severity:Sev.4-Low',1,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(38,4,'state:analyzing',1,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(39,4,'state:pending',0,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(40,4,'state:implementing',1,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(41,4,'state:analyzing',0,'maintainer','2026-12-26T12:51:46Z');
INSERT INTO "label_events" VALUES(42,4,'state:blocked',1,'maintainer','2026-12-26T12:51:47Z');
INSERT INTO "label_events" VALUES(43,4,'state:implementing',0,'maintainer','2026-12-26T12:51:47Z');
INSERT INTO "label_events" VALUES(44,5,'priority:P2-Medium',1,'maintainer','2026-12-26T12:51:48Z');
INSERT INTO "label_events" VALUES(45,5,'severity:Sev.4-Low',1,'maintainer','2026-12-26T12:51:48Z');
INSERT INTO "label_events" VALUES(46,5,'state:analyzing',1,'maintainer','2026-12-26T12:51:48Z');
INSERT INTO "label_events" VALUES(47,5,'state:pending',0,'maintainer','2026-12-26T12:51:48Z');
CREATE TABLE labelled (number INTEGER, label TEXT COLLATE NOCASE, UNIQUE (number, label));
INSERT INTO "labelled" VALUES(1,'type:feature');
INSERT INTO "labelled" VALUES(1,'trigger:agent-execute');
INSERT INTO "labelled" VALUES(2,'type:feature');
INSERT INTO "labelled" VALUES(2,'trigger:agent-execute');
INSERT INTO "labelled" VALUES(3,'type:feature');
INSERT INTO "labelled" VALUES(3,'trigger:agent-execute');
INSERT INTO "labelled" VALUES(4,'type:feature');
INSERT INTO "labelled" VALUES(4,'trigger:agent-execute');
INSERT INTO "labelled" VALUES(5,'type:feature');
INSERT INTO "labelled" VALUES(5,'trigger:agent-execute');
INSERT INTO "labelled" VALUES(1,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(1,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(1,'state:reviewing');
INSERT INTO "labelled" VALUES(2,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(2,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(2,'state:implementing');
INSERT INTO "labelled" VALUES(3,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(3,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(3,'state:implementing');
INSERT INTO "labelled" VALUES(4,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(4,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(4,'state:blocked');
INSERT INTO "labelled" VALUES(5,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(5,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(5,'state:analyzing');
CREATE TABLE labels (name TEXT PRIMARY KEY COLLATE NOCASE, color TEXT, description TEXT);
INSERT INTO "labels" VALUES('type:feature',NULL,NULL);
INSERT INTO "labels" VALUES('trigger:agent-execute',NULL,NULL);
INSERT INTO "labels" VALUES('state:pending',NULL,NULL);
INSERT INTO "labels" VALUES('priority:P2-Medium',NULL,NULL);
INSERT INTO "labels" VALUES('severity:Sev.4-Low',NULL,NULL);
INSERT INTO "labels" VALUES('state:analyzing',NULL,NULL);
INSERT INTO "labels" VALUES('state:implementing',NULL,NULL);
INSERT INTO "labels" VALUES('state:reviewing',NULL,NULL);
INSERT INTO "labels" VALUES('state:blocked',NULL,NULL);
CREATE TABLE outsiders (login TEXT PRIMARY KEY);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, author TEXT, state TEXT, body TEXT, comments TEXT);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('default_branch','main');
CREATE INDEX issues_by_state ON items (state) WHERE branch IS NULL;
CREATE INDEX pulls_by_state ON items (state) WHERE branch IS NOT NULL;
CREATE UNIQUE INDEX one_open_pull ON items (branch) WHERE branch IS NOT NULL AND state = 'open';
CREATE INDEX events_by_number ON label_events (number);
CREATE INDEX comments_by_number ON comments (number);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('items',6);
INSERT INTO "sqlite_sequence" VALUES('label_events',47);
INSERT INTO "sqlite_sequence" VALUES('comments',5);
INSERT INTO "sqlite_sequence" VALUES('checks',1);
COMMIT;
PRAGMA user_version = 1;
