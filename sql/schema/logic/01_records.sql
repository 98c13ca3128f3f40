-- What keeps versions sound, gives them ids and indexes their titles.

-- If each window ends before the next begins, none overlap. Unlike an exclusion constraint, this proof costs
-- nothing for a first version or a closing.
CREATE OR REPLACE FUNCTION rag.refuse_overlap() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM rag.records other
    WHERE other.tenant_id = NEW.tenant_id AND other.logical_id = NEW.logical_id
      AND other.version IN (NEW.version - 1, NEW.version + 1)
      AND CASE WHEN other.version < NEW.version THEN coalesce(other.valid_to, 'infinity') > NEW.valid_from
               ELSE coalesce(NEW.valid_to, 'infinity') > other.valid_from END;
    IF FOUND THEN
        RAISE exclusion_violation USING MESSAGE = 'the windows of two versions of one record overlap';
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER new_window_does_not_overlap AFTER INSERT ON rag.records
FOR EACH ROW WHEN (NEW.version > 1) EXECUTE FUNCTION rag.refuse_overlap();

CREATE OR REPLACE TRIGGER moved_window_does_not_overlap AFTER UPDATE ON rag.records
FOR EACH ROW WHEN (
    NEW.valid_from <> OLD.valid_from OR NEW.version <> OLD.version OR NEW.logical_id <> OLD.logical_id
    OR coalesce(NEW.valid_to, 'infinity') > coalesce(OLD.valid_to, 'infinity')
) EXECUTE FUNCTION rag.refuse_overlap();

-- For a derived id that is taken. The first suffix may be taken too, by an earlier file that has since moved.
CREATE OR REPLACE FUNCTION rag.suffixed_id(tenant uuid, wanted text, VARIADIC identity text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_seqscan = off AS $$
DECLARE
    candidate text;
BEGIN
    LOOP
        candidate := wanted || '_' || left(rag.digest(VARIADIC identity), 12);
        EXIT WHEN NOT EXISTS (SELECT FROM rag.records WHERE tenant_id = tenant AND logical_id = candidate COLLATE "C");
        identity := identity || candidate;
    END LOOP;
    RETURN candidate;
END $$;

CREATE OR REPLACE FUNCTION rag.index_title() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    NEW.title_tsv := setweight(rag.lexemes((SELECT language FROM rag.tenants WHERE tenant_id = NEW.tenant_id),
                                           rag.searched_title(NEW.body, NEW.source_path)), 'B');
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER index_title BEFORE INSERT OR UPDATE OF body, source_path, title_tsv ON rag.records
FOR EACH ROW WHEN (NEW.kind = 'document') EXECUTE FUNCTION rag.index_title();

CREATE OR REPLACE FUNCTION rag.index_titles_again() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE rag.records SET title_tsv = NULL WHERE tenant_id = NEW.tenant_id AND kind = 'document';
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER index_titles_again AFTER UPDATE OF language ON rag.tenants
FOR EACH ROW WHEN (NEW.language <> OLD.language) EXECUTE FUNCTION rag.index_titles_again();

-- What rag_documents should hold for a version of a record.
CREATE OR REPLACE VIEW rag.as_documents WITH (security_invoker) AS
SELECT tenant_id, logical_id, version, source, valid_from, valid_to,
       source || CASE kind WHEN 'document' THEN '/' || source_path ELSE '#' || logical_id END AS source_uri,
       body ->> 'title' AS title,
       checksum AS content_hash,
       rag.strings(body -> 'tags') AS tags,
       coalesce(body -> 'metadata', '{}') || coalesce(body -> 'fields', body -> 'properties', '{}') AS metadata,
       recorded_at, closed_at, expires_at, ends_at
FROM rag.records
WHERE kind <> 'edge';
