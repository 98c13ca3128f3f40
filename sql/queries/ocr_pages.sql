-- name: ocr_page
SELECT text FROM rag.ocr_pages WHERE tenant_id = %(tenant)s AND digest = %(digest)s;

-- name: save_ocr_page
INSERT INTO rag.ocr_pages (tenant_id, digest, text) VALUES (%(tenant)s, %(digest)s, %(text)s) ON CONFLICT DO NOTHING;
