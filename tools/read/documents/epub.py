"""An ePub's details and chapters, in reading order."""

from workbench.core.errors import WorkbenchError
from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page
from workbench.tools.read.content import Content
from workbench.tools.read.documents.html import markdown
from workbench.tools.read.documents.package import Package, beside, value

_DETAILS = {
    "title": "Title",
    "creator": "Authors",
    "language": "Language",
    "publisher": "Publisher",
    "date": "Date",
    "description": "Description",
    "identifier": "Identifier",
}


def read(content: Content) -> Page:
    package = Package(content.file)
    index = value(package.xml("META-INF/container.xml"), ".//rootfile", "full-path")
    book = package.xml(index)
    files = {item.get("id"): beside(index, item.get("href", "")) for item in book.iter("item")}
    chapters = [files[each.get("idref")] for each in book.iter("itemref") if each.get("idref") in files]
    encrypted = package.optional("META-INF/encryption.xml").iter("CipherReference")
    if any(beside("", each.get("URI", "")) in chapters for each in encrypted):
        raise WorkbenchError(f"{content.name} is locked (DRM), so its chapters cannot be read.")
    details = [
        f"- {label}: {text}"
        for tag, label in _DETAILS.items()
        if (text := ", ".join(each.text.strip() for each in book.findall(f"metadata//{tag}") if each.text))
    ]
    texts = (
        markdown(package.read(chapter)) if package.has(chapter) else f"({chapter} is missing)"
        for chapter in chapters
    )
    return prose(content.name, "\n\n".join(filter(None, ["\n".join(details), *texts])), content.suffix)
