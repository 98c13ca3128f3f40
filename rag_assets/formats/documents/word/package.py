"""Opens the XML parts of a Word file, within the limit on unpacked size."""

import posixpath
import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from lxml import etree

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError

Element = etree._Element

_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_DAMAGED = (
    "The file is damaged or truncated, or is not a Word document. Copy it again, or save it again from Word "
    "as .docx."
)


class Package:
    def __init__(self, data: bytes, limits: Limits) -> None:
        if data.startswith(_OFFICE_97):
            raise InputError(
                "The file is encrypted with a password, or is in the old .doc format. Save it from Word as "
                ".docx, without a password."
            )
        try:
            self._archive = ZipFile(BytesIO(data))
        except BadZipFile:
            raise InputError(_DAMAGED) from None
        # `zipfile` never unpacks more than the size that an entry declares.
        if sum(entry.file_size for entry in self._archive.infolist()) > limits.max_unpacked_mb * 2**20:
            raise InputError(
                f"Unpacked, the file is over {limits.max_unpacked_mb} MB. Split it, or raise "
                "`limits.max_unpacked_mb`."
            )
        self._names = {name.lower().replace("\\", "/"): name for name in self._archive.namelist()}
        main = next(iter(self._paths("", "officeDocument")), "")
        if main.lower() not in self._names or (body := self._read(main).find("{*}body")) is None:
            raise InputError(_DAMAGED)
        self._main = main
        self.body = body

    def parts(self, kind: str) -> list[Element]:
        """The document's parts of one kind, such as "styles" or "footnotes"."""
        return [self._read(path) for path in self._paths(self._main, kind) if path.lower() in self._names]

    def title(self) -> str | None:
        paths = [path for path in self._paths("", "core-properties") if path.lower() in self._names]
        return self._read(paths[0]).findtext("{*}title") if paths else None

    def hyperlinks(self) -> dict[str, str]:
        return self._targets(self._main, "hyperlink")

    def _paths(self, owner: str, kind: str) -> list[str]:
        folder = posixpath.dirname(f"/{owner}")
        targets = self._targets(owner, kind).values()
        return [posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets]

    def _targets(self, owner: str, kind: str) -> dict[str, str]:
        folder, name = posixpath.split(owner)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        relations = self._read(path) if path.lower() in self._names else []
        return {
            r.get("Id", ""): r.get("Target", "") for r in relations if r.get("Type", "").endswith(f"/{kind}")
        }

    def _read(self, path: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            with self._archive.open(self._names[path.lower()]) as part:
                return etree.parse(part, parser).getroot()
        except (BadZipFile, zlib.error, etree.XMLSyntaxError):
            raise InputError(_DAMAGED) from None


def name_of(element: Element) -> str:
    """Without the namespace, which differs between Word's usual and strict formats."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str) -> str | None:
    return next((str(value) for key, value in element.items() if str(key).endswith(f"}}{name}")), None)


def child(element: Element, path: str) -> Element | None:
    """The first element at a path of names, like "pPr/numPr"."""
    found: Element | None = element
    for name in path.split("/"):
        found = None if found is None else next(found.iterchildren(f"{{*}}{name}"), None)
    return found


def setting(element: Element, path: str) -> str | None:
    """A switch that is present with no value is on."""
    found = child(element, path)
    if found is None:
        return None
    value = attribute(found, "val")
    return "1" if value is None else value
