-- What moves a hit up or down, whatever its text: its source's weight, and the version that the question names.

-- The versions that a question names. "2.4.7", "v2" and "the 2024 edition" are `certain`; a year, or the 15 in
-- "Postgres 15", may be just a number, and counts only if none is.
CREATE TYPE rag.named_versions AS (versions text[], certain boolean);

CREATE OR REPLACE FUNCTION rag.versions_in(query text) RETURNS rag.named_versions
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT (array_agg(DISTINCT coalesce(found[1], found[2])), certain)::rag.named_versions
    FROM (VALUES (true, '(?i)\m(?:v|(?:version|release|edition)s? v?)(\d+(?:\.\d+)*)|(\d+(?:\.\d+)*)(?:st|nd|rd|th)? (?:version|release|edition)'),
                 (true, '(?i)(?<!(?:section|clause|article|chapter|figure|table) |[\d.$€£]|§ ?)(\d+(?:\.\d+)+)(?![\d%])|\mv?(\d+)\.x\M'),
                 (false, '\m((?:19|20)\d\d)\M|\m[A-Z][A-Za-z]+ (\d{1,4})\M')) kinds (certain, pattern),
         regexp_matches(query COLLATE "C", pattern, 'g') found
    WHERE query ~ '[0-9]'
    GROUP BY certain ORDER BY certain DESC LIMIT 1);

-- 2 if the name has one of the versions, 1 if it has a longer or shorter form, as 2.4 is of 2.4.7, and else 0.
CREATE OR REPLACE FUNCTION rag.closeness(name text, versions text[]) RETURNS int
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN coalesce((
    SELECT max(CASE WHEN regexp_replace(had, '(\.0)+$', '') = regexp_replace(asked, '(\.0)+$', '') THEN 2
                    WHEN starts_with(had, asked || '.') OR starts_with(asked, had || '.') THEN 1 END)
    FROM regexp_matches(name COLLATE "C", '\d+(?:\.\d+)+|\d+(?:[_-]\d+)*', 'g') found, translate(found[1], '_-', '..') had,
         unnest(versions) asked), 0);

-- What the editions of one document have in common.
CREATE OR REPLACE FUNCTION rag.without_versions(name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(regexp_replace(lower(name), '(?:v|version|release|edition)?[\W_]*\d+(?:st|nd|rd|th|\.x)?|version|release|edition|[\W_]', '', 'g'), '');

-- The factor for each of these chunks. It is its source's weight, halved if another edition of its document among them is closer to the version asked for.
-- Editions share their title or their path, apart from numbers. For a certain version, so do all that are in folders
-- such as docs/v1 and docs/v2, since a page may have been renamed between them.
CREATE OR REPLACE FUNCTION rag.preferences(s rag.scope, ranking rag.ranked[], named rag.named_versions) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT chunk_id FROM unnest(ranking));
BEGIN
    RETURN ARRAY(
        WITH documents AS MATERIALIZED (
            SELECT hit.*, weight, title, path, rag.closeness(path || ' ' || coalesce(title, ''), named.versions)
            FROM (SELECT logical_id COLLATE "C", array_agg(chunk_id) AS chunks FROM rag.chunks_with(s, ids) GROUP BY 1) hit,
                 LATERAL (SELECT * FROM rag.documents_at(s) WHERE logical_id = hit.logical_id LIMIT 1) d,
                 LATERAL (SELECT body ->> 'title' AS title, concat(source, '/', source_path) AS path FROM rag.records
                          WHERE tenant_id = s.tenant AND logical_id = hit.logical_id AND version = d.version LIMIT 1) r,
                 LATERAL (SELECT weight FROM rag.sources WHERE tenant_id = s.tenant AND name = d.source) w
        ), outdone AS MATERIALIZED (
            SELECT logical_id FROM (
                SELECT logical_id, closeness < max(closeness) OVER (PARTITION BY way, likeness) AS is_outdone
                FROM documents, unnest(ARRAY[
                    rag.without_versions(title), rag.without_versions(path),
                    CASE WHEN named.certain THEN substring(path FROM '^(\D*)\d[^/]*/') END
                ]) WITH ORDINALITY alike (likeness, way)
                WHERE EXISTS (SELECT FROM documents WHERE closeness > 0) AND likeness IS NOT NULL) compared
            WHERE is_outdone
        )
        SELECT (unnest(chunks), weight * CASE WHEN logical_id IN (TABLE outdone) THEN 0.5 ELSE 1 END)::rag.ranked FROM documents);
END $$;

CREATE OR REPLACE FUNCTION rag.preferred(ranking rag.ranked[], factors rag.ranked[]) RETURNS rag.ranked[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(
    SELECT (chunk_id, favoured)::rag.ranked
    FROM unnest(ranking) JOIN unnest(factors) AS preference (chunk_id, factor) USING (chunk_id),
         LATERAL (SELECT CASE WHEN score < 0 THEN score / factor ELSE score * factor END AS favoured) scaled
    ORDER BY favoured DESC);
