-- It has another argument now. The other changes are to functions in sql/schema/logic/.
DROP FUNCTION IF EXISTS rag.ask_index;
