-- What OCR read from each page's picture, so that no page is read twice. No reader sees this table.

CREATE TABLE rag.ocr_pages (
    tenant_id uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    digest    text NOT NULL,
    text      text NOT NULL,
    PRIMARY KEY (tenant_id, digest)
);
ALTER TABLE rag.ocr_pages ENABLE ROW LEVEL SECURITY;
