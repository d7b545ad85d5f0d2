-- Store format 1. A change to these tables needs a new format number and a migration.
-- Times are whole seconds since 1970, UTC. The tables that are derived from these are in tallies.py.
-- There are no indexes: a scan of one hash column is quick, and an index would keep deleted rows' space from reuse.

CREATE TYPE sentiment AS ENUM ('negative', 'neutral', 'positive');

CREATE TABLE meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

-- One row for each record, with its latest analysis. A row is never updated: it is replaced under a new seq.
CREATE TABLE records (
    seq BIGINT NOT NULL,          -- rises in the order of storing
    id_hash BIGINT NOT NULL,      -- of record_id
    slot_hash BIGINT NOT NULL,    -- of record_id and the record's own time: shared with its edits
    fingerprint BIGINT NOT NULL,  -- of record_id, own time and text: shared with its repeats
    repost_hash BIGINT,           -- of repost_of, comparable with id_hash
    record_id VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    origin STRUCT("partition" BIGINT, "offset" BIGINT, line BIGINT) NOT NULL,
    subject VARCHAR,
    mentioned VARCHAR[] NOT NULL,
    time BIGINT,
    time_source VARCHAR,
    stored_at BIGINT NOT NULL,
    rating DOUBLE,
    repost_of VARCHAR,
    attributes JSON NOT NULL,
    model VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    skipped VARCHAR,
    -- Null until the record's aspect-sentiment event arrives.
    aspects STRUCT(
        term VARCHAR, lemma VARCHAR, start INTEGER, "end" INTEGER, sentence INTEGER,
        sentiment sentiment, confidence FLOAT
    )[],
    -- Null until its subjectivity event arrives.
    sentences STRUCT(
        start INTEGER, "end" INTEGER, subjectivity VARCHAR, subjectivity_confidence FLOAT,
        polarity sentiment, polarity_confidence FLOAT
    )[],
    polarity sentiment
);

-- Deletions, and versions that an edit replaced. They keep a late or repeated event from bringing a record back.
CREATE TABLE removals (
    id_hash BIGINT NOT NULL,
    record_id VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    origin STRUCT("partition" BIGINT, "offset" BIGINT, line BIGINT) NOT NULL,
    time BIGINT,
    stored_at BIGINT NOT NULL,
    fingerprint BIGINT            -- of the replaced version; null for a deletion
);

-- The last message stored from each partition. Its timestamp tells whether the topic is still the same one.
CREATE TABLE positions (
    topic VARCHAR NOT NULL,
    "partition" INTEGER NOT NULL,
    "offset" BIGINT NOT NULL,
    timestamp_ms BIGINT NOT NULL
);

-- Figures that have changed since they were last published as trend events.
CREATE TABLE unpublished (version BIGINT NOT NULL, time BIGINT NOT NULL, subject VARCHAR, theme VARCHAR NOT NULL);

-- Incidents that were announced. Their example texts are looked up when sent, so that a deletion leaves none here.
CREATE TABLE alerts (
    id VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,       -- 'subject', or 'all' for the sum over subjects
    subject VARCHAR,
    theme VARCHAR NOT NULL,
    started BIGINT NOT NULL,
    until BIGINT NOT NULL,        -- the end of its latest window so far
    negative BIGINT NOT NULL,
    expected DOUBLE NOT NULL,
    published BOOLEAN NOT NULL,   -- to the alerts topic
    posted BOOLEAN NOT NULL       -- to the webhook
);
