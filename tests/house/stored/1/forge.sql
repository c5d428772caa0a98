BEGIN TRANSACTION;
CREATE TABLE checks (
    job INTEGER PRIMARY KEY AUTOINCREMENT, sha TEXT, name TEXT, state TEXT, description TEXT, url TEXT, log TEXT,
    UNIQUE (sha, name));
INSERT INTO "checks" VALUES(1,'986855a9dd1f1b366b3e5f27f21d97c803210b12','miyabi/review','success','proven, score 100: A test fails on the base and not with this change, and none was weakened.','local://project/pull/4','');
INSERT INTO "checks" VALUES(2,'6f7c8eda4c0a69541965e5b448d1f2dab87c0966','miyabi/review','success','proven, score 100: A test fails on the base and not with this change, and none was weakened.','local://project/pull/4','');
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, body TEXT, author TEXT, created_at TEXT, updated_at TEXT);
INSERT INTO "comments" VALUES(1,1,'<!-- miyabi:status 1 -->
**Miyabi: done**

- Pull request: #4
- Gate: proven, score 100: A test fails on the base and not with this change, and none was weakened.
- Cost: $1.25 in 5 engine calls','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z');
INSERT INTO "comments" VALUES(2,2,'<!-- miyabi:status 2 -->
**Miyabi: analyzing**

- Waiting for #5, #6
- Cost: $0.25 in 1 engine call

```mermaid
graph TD
  i5["5: Part a"]
  i6["6: Part b"]
  i5 --> i6
```
- #5
- #6','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z');
INSERT INTO "comments" VALUES(3,3,'<!-- miyabi:status 3 -->
**Miyabi: blocked**

The gate''s verdict is not passed, score 60: The test check fails, newly: tests.test\_app.Test.test\_unknown.


Deal with the findings, then run `miyabi run 3 --retry`.

- Gate: not passed, score 60: The test check fails, newly: tests.test\_app.Test.test\_unknown.
- Cost: $0.50 in 2 engine calls','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z');
CREATE TABLE dependencies (number INTEGER, blocker INTEGER, PRIMARY KEY (number, blocker));
CREATE TABLE edits (number INTEGER, editor TEXT, edited_at TEXT);
CREATE TABLE items (
    number INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, body TEXT NOT NULL, state TEXT NOT NULL,
    author TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, closed_at TEXT, parent INTEGER,
    branch TEXT, base TEXT, head TEXT, draft INTEGER, merge_commit TEXT);
INSERT INTO "items" VALUES(1,'Add a value','It should be there.','closed','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(2,'Add two values','It should be there.','open','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(3,'Change the default','It should be there.','open','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(4,'feat: Add a value','<!-- miyabi:begin evidence -->
Closes #1

### Proven · score 100/100

A test fails on the base and not with this change, and none was weakened.

| Check | Command | Before | After |
| --- | --- | --- | --- |
| test | `python -m unittest` | green: 1 passed | green: 2 passed |

**Red on the base, green now**

- `tests.test_f1.Test.test_f1`

**Review.** It does what was asked.

Judged `6f7c8eda4c0a` against `577f3cc7311c`. Files changed: 2; lines: 9. The checks ran **without a sandbox**.

<details><summary>What the engine said (unverified)</summary>

```text
Done.
```

</details>

Cost: $1.25 in 5 engine calls.
<!-- miyabi:end evidence -->','merged','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,'miyabi/issue-1','main','6f7c8eda4c0a69541965e5b448d1f2dab87c0966',0,'43e98dddff9524985cbadb3c64b46c10d8600344');
INSERT INTO "items" VALUES(5,'Part a','<!-- miyabi:filed issue-2/1.1 -->
Do it.

Part of #2.','open','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,2,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(6,'Part b','<!-- miyabi:filed issue-2/1.2 -->
Do it.

Part of #2.

Depends on #5.','open','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,2,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(7,'TODO: cache the lookup','<!-- miyabi:filed todos/2a8c18a2cd356fb1.da8c.4796.1 -->
cache the lookup

From a TODO comment in `later.py:1` at commit 43e98dddff9524985cbadb3c64b46c10d8600344:

```text
# TODO: cache the lookup
```

Remove the comment when this is done.','open','maintainer','2030-01-01T12:00:00Z','2030-01-01T12:00:00Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE label_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, label TEXT, added INTEGER, actor TEXT, created_at TEXT);
INSERT INTO "label_events" VALUES(1,1,'type:feature',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(2,2,'type:feature',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(3,3,'type:feature',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(4,1,'priority:P2-Medium',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(5,1,'severity:Sev.4-Low',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(6,1,'state:analyzing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(7,1,'state:implementing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(8,1,'state:analyzing',0,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(9,1,'state:reviewing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(10,1,'state:implementing',0,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(11,1,'state:done',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(12,1,'state:reviewing',0,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(13,2,'priority:P2-Medium',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(14,2,'severity:Sev.4-Low',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(15,2,'state:analyzing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(16,5,'priority:P2-Medium',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(17,5,'severity:Sev.4-Low',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(18,5,'type:feature',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(19,6,'priority:P2-Medium',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(20,6,'severity:Sev.4-Low',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(21,6,'type:feature',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(22,3,'priority:P2-Medium',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(23,3,'severity:Sev.4-Low',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(24,3,'state:analyzing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(25,3,'state:implementing',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(26,3,'state:analyzing',0,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(27,3,'state:blocked',1,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(28,3,'state:implementing',0,'maintainer','2030-01-01T12:00:00Z');
INSERT INTO "label_events" VALUES(29,7,'state:pending',1,'maintainer','2030-01-01T12:00:00Z');
CREATE TABLE labelled (number INTEGER, label TEXT COLLATE NOCASE, UNIQUE (number, label));
INSERT INTO "labelled" VALUES(1,'type:feature');
INSERT INTO "labelled" VALUES(2,'type:feature');
INSERT INTO "labelled" VALUES(3,'type:feature');
INSERT INTO "labelled" VALUES(1,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(1,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(1,'state:done');
INSERT INTO "labelled" VALUES(2,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(2,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(2,'state:analyzing');
INSERT INTO "labelled" VALUES(5,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(5,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(5,'type:feature');
INSERT INTO "labelled" VALUES(6,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(6,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(6,'type:feature');
INSERT INTO "labelled" VALUES(3,'priority:P2-Medium');
INSERT INTO "labelled" VALUES(3,'severity:Sev.4-Low');
INSERT INTO "labelled" VALUES(3,'state:blocked');
INSERT INTO "labelled" VALUES(7,'state:pending');
CREATE TABLE labels (name TEXT PRIMARY KEY COLLATE NOCASE, color TEXT, description TEXT);
INSERT INTO "labels" VALUES('type:feature',NULL,NULL);
INSERT INTO "labels" VALUES('priority:P2-Medium',NULL,NULL);
INSERT INTO "labels" VALUES('severity:Sev.4-Low',NULL,NULL);
INSERT INTO "labels" VALUES('state:analyzing',NULL,NULL);
INSERT INTO "labels" VALUES('state:implementing',NULL,NULL);
INSERT INTO "labels" VALUES('state:reviewing',NULL,NULL);
INSERT INTO "labels" VALUES('state:done',NULL,NULL);
INSERT INTO "labels" VALUES('state:blocked',NULL,NULL);
INSERT INTO "labels" VALUES('state:pending',NULL,NULL);
CREATE TABLE outsiders (login TEXT PRIMARY KEY);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, author TEXT, state TEXT, body TEXT, comments TEXT);
INSERT INTO "reviews" VALUES(1,4,'writer','commented','Once more.','[{"path": "app/f1.py", "line": 1, "body": "Here."}]');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('default_branch','main');
CREATE INDEX issues_by_state ON items (state) WHERE branch IS NULL;
CREATE INDEX pulls_by_state ON items (state) WHERE branch IS NOT NULL;
CREATE UNIQUE INDEX one_open_pull ON items (branch) WHERE branch IS NOT NULL AND state = 'open';
CREATE INDEX events_by_number ON label_events (number);
CREATE INDEX comments_by_number ON comments (number);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('items',7);
INSERT INTO "sqlite_sequence" VALUES('label_events',29);
INSERT INTO "sqlite_sequence" VALUES('comments',3);
INSERT INTO "sqlite_sequence" VALUES('checks',2);
INSERT INTO "sqlite_sequence" VALUES('reviews',1);
COMMIT;
PRAGMA user_version = 1;
