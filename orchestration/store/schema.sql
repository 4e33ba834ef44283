-- Format 3 of the store. Text columns named below as JSON hold one JSON value.

-- Instance files, users' code and their projects' data files, by the SHA-256 of their bytes.
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);

-- What users' code was seen to use. listing: JSON, rows of
-- [kind, anchor, name, detail, state] and, if it may be stored, the value.
CREATE TABLE uses (digest TEXT PRIMARY KEY, listing TEXT NOT NULL);

-- recipe, facts: JSON. revision: grows with every write to the cell's trials or failures.
-- key: a hash of the recipe. Cells of users' code share one, and differ in their uses.
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    recipe TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    key TEXT,
    facts TEXT,
    uses TEXT REFERENCES uses
);
CREATE INDEX cells_by_key ON cells (key);
CREATE INDEX cells_by_uses ON cells (uses) WHERE uses IS NOT NULL;

-- packed_x is encoded as the space in the cell's facts says. packed_history, packed_improvements
-- and packed_front are named columns of numbers; a front is null with one objective.
CREATE TABLE trials (
    cell INTEGER NOT NULL REFERENCES cells,
    number INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    success INTEGER,
    best_f REAL,
    evaluations INTEGER NOT NULL,
    evaluations_to_best INTEGER,
    partial_evaluations INTEGER NOT NULL,
    generations INTEGER NOT NULL,
    stop TEXT NOT NULL,
    seconds REAL NOT NULL,
    node TEXT NOT NULL,
    packed_x BLOB NOT NULL,
    packed_history BLOB NOT NULL,
    packed_networks BLOB,
    target REAL,
    stop_kind TEXT,
    read_sub_functions INTEGER,
    shared_start INTEGER,
    packed_improvements BLOB,
    packed_front BLOB,
    UNIQUE (cell, number)
);

-- Apart from the trials, so that no query counts a failure as an unsuccessful run.
CREATE TABLE failures (
    cell INTEGER NOT NULL REFERENCES cells,
    number INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    seconds REAL NOT NULL,
    node TEXT NOT NULL,
    error TEXT NOT NULL,
    output TEXT,
    PRIMARY KEY (cell, number)
);

-- One row for each definition that a name has had, numbered from 1. The one with the highest
-- turn was run last. lineage: the same for definitions that are edits of one study.
-- digest: a hash of its entries. config, provenance: JSON.
CREATE TABLE studies (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    lineage TEXT NOT NULL,
    digest TEXT NOT NULL,
    config TEXT NOT NULL,
    provenance TEXT NOT NULL,
    updated TEXT NOT NULL,
    UNIQUE (name, number)
);

-- Each belongs to one definition. recipe, facts, result: JSON. The result is null until the end.
CREATE TABLE searches (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL,
    recipe TEXT NOT NULL,
    facts TEXT NOT NULL,
    result TEXT
);

-- The trials that a search has asked for: the first `trials` of each cell.
CREATE TABLE probes (
    search INTEGER NOT NULL REFERENCES searches,
    population INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    trials INTEGER NOT NULL,
    PRIMARY KEY (search, population)
);
CREATE INDEX probes_by_cell ON probes (cell);

-- A definition's grid. Each entry is a cell with a number of trials, or a search.
-- settings: JSON, by the names that tables show. project: which of the `projects` in the
-- definition's config holds its code, if it has any.
CREATE TABLE entries (
    study INTEGER NOT NULL REFERENCES studies,
    position INTEGER NOT NULL,
    settings TEXT NOT NULL,
    cell INTEGER REFERENCES cells,
    trials INTEGER,
    search INTEGER REFERENCES searches,
    project INTEGER,
    PRIMARY KEY (study, position)
);
CREATE INDEX entries_by_cell ON entries (cell);
CREATE INDEX entries_by_search ON entries (search) WHERE search IS NOT NULL;

-- What long trials of users' code have evaluated, until they end. first: the place of a part's
-- first score in its trial. scores: little-endian doubles. Only the last part has checkpoints.
CREATE TABLE journals (
    cell INTEGER NOT NULL REFERENCES cells,
    number INTEGER NOT NULL,
    first INTEGER NOT NULL,
    scores BLOB NOT NULL,
    seconds REAL NOT NULL,
    checkpoints BLOB,
    UNIQUE (cell, number, first)
);

-- The SLURM jobs of definitions. stalls: its last runs that reached the time limit in vain.
-- progress: JSON, the most that any of its runs has left in the store.
CREATE TABLE jobs (
    study INTEGER NOT NULL REFERENCES studies,
    job TEXT NOT NULL,
    log TEXT NOT NULL,
    stalls INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '[0, 0]'
);
