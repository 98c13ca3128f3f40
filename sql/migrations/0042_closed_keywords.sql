-- A chunk that closes can bring its keywords along from rag_chunks, which is quicker than finding them again.

ALTER TABLE rag.chunks ALTER content_tsv DROP EXPRESSION;

CREATE FUNCTION rag.index_closed_chunk() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    NEW.content_tsv := rag.lexemes(NEW.language, NEW.content);
    RETURN NEW;
END $$;

CREATE TRIGGER index_closed_chunk BEFORE INSERT OR UPDATE ON rag.chunks
FOR EACH ROW WHEN (NEW.valid_to IS NOT NULL AND NEW.content_tsv IS NULL) EXECUTE FUNCTION rag.index_closed_chunk();
