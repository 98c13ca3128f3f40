ALTER TABLE rag.models ADD approved_by uuid;

-- Releases 1 and 2 stored this name even if the configuration named no key, so it does not say where the key may go.
UPDATE rag.models SET settings = settings || '{"api_key_env": null}' WHERE settings ->> 'api_key_env' = 'OPENAI_API_KEY';

UPDATE rag.models SET settings = settings || '{"begun_by_release_2": true}' WHERE settings -> 'begun_by_release_1' = 'false';
