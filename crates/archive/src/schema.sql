-- Times are nanoseconds since the start of the run. Intervals are JSON: [{"start": 0, "end": 9}].
-- A BLOB is a few packed lists of numbers, one after another: see docs/archive.md.

CREATE TABLE run ( -- One row.
    name TEXT NOT NULL,
    command TEXT NOT NULL, -- JSON array
    pid INTEGER NOT NULL,
    version TEXT NOT NULL,
    started_at REAL NOT NULL, -- Unix seconds
    elapsed INTEGER NOT NULL,
    complete INTEGER NOT NULL,
    exit_status INTEGER,
    tunables TEXT NOT NULL, -- JSON object
    exclusions TEXT NOT NULL -- JSON array of paths
) STRICT;

CREATE TABLE daemons (
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    state TEXT NOT NULL, -- connected, lost or left
    joined INTEGER NOT NULL,
    last_heard INTEGER NOT NULL,
    batches INTEGER NOT NULL,
    batches_lost INTEGER NOT NULL,
    sources TEXT NOT NULL, -- JSON array
    ranks TEXT NOT NULL -- {"measured": [rank], "launched": count}, or null
) STRICT;

CREATE TABLE metrics (
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    unit TEXT NOT NULL,
    style TEXT NOT NULL, -- counter, gauge or derived
    formula TEXT,
    operator TEXT NOT NULL, -- sum, min, max or mean
    reach TEXT NOT NULL, -- JSON array
    whole_node INTEGER NOT NULL,
    developer INTEGER NOT NULL
) STRICT;

CREATE TABLE resources (
    id INTEGER PRIMARY KEY, -- from 0 without gaps, parents first
    parent INTEGER REFERENCES resources, -- NULL for the root of a tree
    name TEXT NOT NULL,
    retired INTEGER NOT NULL
) STRICT;

CREATE TABLE phases (
    id INTEGER PRIMARY KEY, -- -1 is the whole run
    name TEXT NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER -- NULL while it goes on
) STRICT;

CREATE TABLE instances (
    id INTEGER PRIMARY KEY,
    metric TEXT NOT NULL,
    focus TEXT NOT NULL, -- empty for the whole program
    split_by TEXT, -- the tree of a breakdown
    persistent_data INTEGER NOT NULL,
    phase_persistent_data INTEGER NOT NULL,
    persistent_collection INTEGER NOT NULL,
    enabled TEXT NOT NULL, -- intervals
    unavailable TEXT, -- why a daemon could not collect it
    labels TEXT NOT NULL, -- JSON object: for each label, such as `scaled`, its intervals
    note TEXT, -- what a daemon had to tell its readers
    reported INTEGER NOT NULL, -- a bucket that ends later is provisional
    partial TEXT NOT NULL -- intervals for which a daemon's data is missing
) STRICT;

-- `sum` is a counter's amount, or a gauge's level times seconds. `sum` over the seconds `measured`
-- is the rate of the one and the mean of the other.
CREATE TABLE histograms (
    instance INTEGER NOT NULL REFERENCES instances,
    phase INTEGER NOT NULL REFERENCES phases,
    sum REAL NOT NULL,
    measured INTEGER NOT NULL,
    min REAL,
    max REAL,
    -- The phase under which its buckets, rows and tallies are. That is `phase`, or -1 while `start`
    -- has just what the whole run has. The columns below are NULL then.
    stored_in INTEGER NOT NULL REFERENCES phases,
    start INTEGER,
    width INTEGER,
    capacity INTEGER,
    buckets BLOB, -- lists of sum, measured, min and max; those at the end may be left out
    row_width INTEGER, -- this and the next two are for a breakdown's rows
    row_capacity INTEGER,
    row_coverage BLOB, -- one list: the time measured in each bucket
    PRIMARY KEY (instance, phase)
) STRICT;

-- A counter's row is measured whenever its histogram is, and has no `measured` of its own.
CREATE TABLE breakdown_rows (
    instance INTEGER NOT NULL,
    phase INTEGER NOT NULL,
    resource INTEGER NOT NULL REFERENCES resources,
    sum REAL NOT NULL,
    measured INTEGER NOT NULL,
    min REAL,
    max REAL,
    unplaced_start INTEGER NOT NULL, -- the time for which `buckets` says nothing
    unplaced_end INTEGER NOT NULL,
    width INTEGER, -- less than `row_width` if it has not changed since a fold
    buckets BLOB, -- as in `histograms`; NULL if only the total was kept
    PRIMARY KEY (instance, phase, resource)
) STRICT, WITHOUT ROWID;

-- How long single regions, tasks or waits lasted, who was waited for, and where messages went.
-- Each BLOB is empty, or two lists of one length.
CREATE TABLE tallies (
    instance INTEGER NOT NULL,
    phase INTEGER NOT NULL,
    resource INTEGER NOT NULL, -- a row of the breakdown, or -1 for the pair as a whole
    durations BLOB NOT NULL, -- nanoseconds, and counts
    culprits BLOB NOT NULL, -- resources, and passes or seconds
    awaited BLOB NOT NULL, -- ranks, and seconds
    sizes BLOB NOT NULL, -- bytes, and messages
    peers BLOB NOT NULL, -- ranks, and bytes
    PRIMARY KEY (instance, phase, resource)
) STRICT, WITHOUT ROWID;

-- The JSON here has the fields of the messages in task_graph.proto.
CREATE TABLE task_graphs (
    instance INTEGER NOT NULL,
    phase INTEGER NOT NULL,
    summaries TEXT NOT NULL, -- JSON: [[collection, summary], ...]; each enable is a new collection
    refused_nodes INTEGER NOT NULL, -- those that came after the limit was reached
    PRIMARY KEY (instance, phase)
) STRICT;

CREATE TABLE task_graph_pieces (
    instance INTEGER NOT NULL,
    phase INTEGER NOT NULL,
    position INTEGER NOT NULL, -- from 0, in the order of arrival
    collection INTEGER NOT NULL,
    records TEXT NOT NULL, -- JSON: nodes and edges
    PRIMARY KEY (instance, phase, position)
) STRICT;

-- The next three are the consultant's, and empty for a run without it. diagnosis.proto describes
-- their columns.
CREATE TABLE findings (
    position INTEGER PRIMARY KEY, -- within a phase, the largest saving comes first
    phase INTEGER NOT NULL REFERENCES phases,
    hypothesis TEXT NOT NULL,
    focus TEXT NOT NULL,
    source TEXT,
    symptom TEXT NOT NULL,
    cause TEXT NOT NULL,
    advice TEXT NOT NULL,
    share REAL NOT NULL,
    saving REAL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    found_at INTEGER NOT NULL,
    evidence TEXT NOT NULL -- JSON: [[pair, rate or level, nanoseconds measured], ...]
) STRICT;

CREATE TABLE tests (
    position INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES tests,
    hypothesis TEXT NOT NULL,
    focus TEXT NOT NULL,
    verdict TEXT NOT NULL, -- true, false or unknown
    active INTEGER NOT NULL,
    share REAL
) STRICT;

CREATE TABLE cost ( -- One row.
    budget REAL NOT NULL,
    observed REAL,
    in_bursts INTEGER NOT NULL,
    pairs TEXT NOT NULL -- JSON: [[pair, collecting, predicted], ...]
) STRICT;

-- The views are for people and other tools. Their times are seconds. `total` is a counter's amount
-- or a gauge's mean, and NULL if nothing was measured.
CREATE VIEW paths (id, path, name, depth) AS WITH RECURSIVE walk (id, path, name, depth) AS (
    SELECT id, '/' || name, name, 0 FROM resources WHERE parent IS NULL
    UNION ALL
    SELECT r.id, path || '/' || replace(replace(replace(r.name, '\', '\\'), '/', '\/'), '*', '\*'),
        r.name, depth + 1
    FROM walk JOIN resources AS r ON r.parent = walk.id
) SELECT * FROM walk;

CREATE VIEW totals AS
SELECT metric, focus, split_by, p.name AS phase, unit, measured / 1e9 AS measured,
    CASE WHEN measured = 0 OR (sum = 0 AND unavailable NOT NULL) THEN NULL
        WHEN style = 'counter' THEN sum ELSE sum / (measured / 1e9) END AS total
FROM histograms AS h JOIN instances AS i ON instance = i.id JOIN phases AS p ON h.phase = p.id
JOIN metrics AS m ON metric = m.name;

CREATE VIEW row_totals AS
SELECT metric, focus, split_by, p.name AS phase, unit, path, paths.name AS name, depth,
    CASE WHEN style = 'counter' THEN iif(h.measured > 0, r.sum, NULL)
        ELSE r.sum / (r.measured / 1e9) END AS total
FROM histograms AS h JOIN instances AS i ON h.instance = i.id JOIN phases AS p ON h.phase = p.id
JOIN metrics AS m ON metric = m.name
JOIN breakdown_rows AS r ON r.instance = h.instance AND r.phase = stored_in
JOIN paths ON resource = paths.id;
