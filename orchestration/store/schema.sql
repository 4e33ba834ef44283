-- Format 1 of the store. Text columns named below as JSON hold one JSON object.

-- Instance files and users' code, by the SHA-256 of their bytes.
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);

-- recipe: JSON. revision: grows with every write to the cell's trials or failures.
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    recipe TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0
);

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
    PRIMARY KEY (cell, number)
);

-- recipe, result: JSON. The result is null until the search ends.
CREATE TABLE searches (hash TEXT PRIMARY KEY, recipe TEXT NOT NULL, result TEXT);

-- The trials that a search has asked for: the first `trials` of each cell.
CREATE TABLE probes (
    search TEXT NOT NULL REFERENCES searches,
    population INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    trials INTEGER NOT NULL,
    PRIMARY KEY (search, population)
);

-- config, provenance: JSON.
CREATE TABLE studies (
    name TEXT PRIMARY KEY,
    config TEXT NOT NULL,
    provenance TEXT NOT NULL,
    updated TEXT NOT NULL
);

-- A study's current grid. Each entry is a cell with a number of trials, or a search.
-- settings: JSON, by the names that tables show.
CREATE TABLE entries (
    study TEXT NOT NULL REFERENCES studies,
    position INTEGER NOT NULL,
    settings TEXT NOT NULL,
    cell INTEGER REFERENCES cells,
    trials INTEGER,
    search TEXT REFERENCES searches,
    PRIMARY KEY (study, position)
);
