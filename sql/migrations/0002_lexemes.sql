-- The words that keyword search knows a text by. Chunks and queries go through the same function.

-- Chinese, Japanese and Korean are not cut at spaces: every character and every adjacent pair is a term.
CREATE FUNCTION rag.character_pairs(body text, script text) RETURNS tsvector
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce((
    SELECT string_agg(term || ':' || position, ' ')::tsvector
    FROM (SELECT substr(run[1], start, width) AS term, row_number() OVER () AS position
          FROM regexp_matches(body, script, 'g') run, generate_series(1, 2) width,
               generate_series(1, length(run[1]) - width + 1) start) terms
), '');

CREATE FUNCTION rag.lexemes(language text, body text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    unspaced CONSTANT text := '[\u3041-\u3096\u30a1-\u30fa\u30fc\u3005\u3400-\u9fff\uac00-\ud7a3]+';
    config regconfig := language::regconfig;
    extra tsvector := '';
    words tsvector;
BEGIN
    IF octet_length(body) > length(body) THEN
        body := normalize(body, NFKC);
        IF body ~ unspaced THEN
            extra := rag.character_pairs(body, unspaced);
            body := regexp_replace(body, unspaced, ' ', 'g');
        END IF;
        -- Stemmers need the accents, and people type without them: keep both stems.
        IF body ~ '[\u00c0-\u024f\u1e00-\u1eff]' THEN
            extra := extra || to_tsvector(config, regexp_replace(normalize(array_to_string(ARRAY(
                SELECT word[1] FROM regexp_matches(body, '[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+', 'g') word
                WHERE octet_length(word[1]) > length(word[1])
            ), ' '), NFD), '[\u0300-\u036f]', '', 'g'));
        END IF;
    END IF;

    -- Its stemmer knows these endings only with their accents.
    IF language = 'portuguese' THEN
        extra := extra || to_tsvector(config, array_to_string(ARRAY(
            SELECT word[1] || accented
            FROM regexp_matches(lower(body), '\m([a-z]+)(cao|coes|encia|ancia|avel|ivel)s?\M', 'g') word
            JOIN (VALUES ('cao', 'ção'), ('coes', 'ções'), ('encia', 'ência'), ('ancia', 'ância'),
                         ('avel', 'ável'), ('ivel', 'ível')) endings (plain, accented) ON plain = word[2]
        ), ' '));
    END IF;

    -- The parser would drop whatever looks like an HTML tag.
    words := to_tsvector(config, replace(body, '<', '< '));

    -- It keeps paths, hosts and signed numbers whole: add their parts.
    extra := extra || to_tsvector(config, translate(array_to_string(ARRAY(
        SELECT word FROM unnest(tsvector_to_array(words)) word
        WHERE word LIKE '%/%' OR word LIKE '-%' OR word LIKE '%.%' AND word !~ '^[0-9.]+$'
    ), ' '), '/.-@:#?=&', '         '));

    -- It breaks identifiers such as max_wal_size and ERR-4012: add them whole.
    IF strpos(body, '_') > 0 OR body ~ '-[0-9]' THEN
        extra := extra || coalesce((
            SELECT string_agg(left(lower(name[1]), 200) || ':' || position, ' ')::tsvector
            FROM regexp_matches(body, '[A-Za-z0-9]+(?:_[A-Za-z0-9]+|-[0-9][A-Za-z0-9]*)+', 'g')
                 WITH ORDINALITY AS found (name, position)
        ), '');
    END IF;
    RETURN words || extra;
END $$;
