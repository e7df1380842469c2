"""The ZIP of XML parts that .docx and .odt both are."""

import io
import zipfile

from lxml import etree

from mgc_jax.errors import UserError
from mgc_jax.readers import limits

type Element = etree._Element
_OLE_SIGNATURE = bytes.fromhex("d0cf11e0")  # of .doc, and of an encrypted .docx


class XmlPackage:
    """Reads parts by case-insensitive path, up to `limits.MAX_TEXT_BYTES` in total."""

    def __init__(self, data: bytes, name: str) -> None:
        if data.startswith(_OLE_SIGNATURE):
            raise UserError(
                f"{name} is encrypted, or in an old Office format. Save it as .docx without a "
                "password."
            )
        self.name = name
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {
            member.filename.replace("\\", "/").lower(): member
            for member in self._archive.infolist()
        }
        self._read_byte_count = 0
        limits.require_unpacked_size(data, name, limits.MAX_TEXT_BYTES)

    def read_bytes(self, path: str) -> bytes | None:
        member = self._members.get(path.lower())
        if member is None:
            return None
        self._read_byte_count += member.file_size  # a part can be embedded many times
        limits.require_at_most(
            self._read_byte_count, limits.MAX_TEXT_BYTES, f"{self.name} unpacks to"
        )
        return self._archive.read(member)

    def read_xml(self, path: str) -> Element | None:
        data = self.read_bytes(path)
        if not data:
            return None
        parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        return etree.fromstring(data, parser)


def get_tag(element: Element) -> str:
    """Returns the tag without its namespace, which differs between versions of a format."""
    return str(element.tag).rpartition("}")[2]


def get_attributes(element: Element | None) -> dict[str, str]:
    """Returns the attributes by their names without namespaces."""
    if element is None:
        return {}
    return {str(key).rpartition("}")[2]: str(value) for key, value in element.items()}
