"""Whatever reading one file raises becomes that file's failure, so that the others go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from rag_assets.errors import InputError, RagAssetsError, SourceUnavailable


@contextmanager
def failing_one_file() -> Iterator[None]:
    """Only an exception's type is told, since its message may quote the file."""
    try:
        yield
    except RagAssetsError:
        raise
    except ImportError as error:
        raise SourceUnavailable(
            f"The parser could not load {error.name}. Check the installation and `limits.parse_memory_mb`."
        ) from None
    except MemoryError:
        raise InputError(
            "Parsing needs more memory than it may use. Split the file, or raise `limits.parse_memory_mb`."
        ) from None
    except RecursionError:
        raise InputError("Its values are nested too deep to be read. Flatten them.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise SourceUnavailable(
                f"The file could not be read: {error.strerror}. Check it and the temporary folder."
            ) from None
        raise InputError(
            f"The file is damaged, or uses something that the parser cannot read ({type(error).__name__}). "
            "Save it again from the program that made it."
        ) from None
