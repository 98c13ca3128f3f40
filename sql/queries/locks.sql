-- Session locks, which end with their connection. A writer takes its tenant's lock first, then the model's.

-- name: try_lock_tenant
SELECT pg_try_advisory_lock(hashtextextended('rag_assets/' || %(tenant)s, 0));

-- name: lock_tenant
SELECT pg_advisory_lock(hashtextextended('rag_assets/' || %(tenant)s, 0));

-- name: unlock_tenant
SELECT pg_advisory_unlock(hashtextextended('rag_assets/' || %(tenant)s, 0));

-- name: share_model_lock
SELECT pg_advisory_lock_shared(hashtext('rag_assets'), hashtext('model'));

-- name: unshare_model_lock
SELECT pg_advisory_unlock_shared(hashtext('rag_assets'), hashtext('model'));

-- name: lock_model
SELECT pg_advisory_lock(hashtext('rag_assets'), hashtext('model'));

-- name: unlock_model
SELECT pg_advisory_unlock(hashtext('rag_assets'), hashtext('model'));
