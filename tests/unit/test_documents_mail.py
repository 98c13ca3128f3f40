from email.message import EmailMessage

import pytest

from rag_assets.errors import InputError
from tests.support.documents import docx, paragraph, parse
from tests.support.office import outlook_message

TOP = "# Café roof\n\nFrom: Ana <ana@example.org>\nTo: team@example.org"


def message(text="The slater starts in May.", **options):
    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["To"] = "Café roof", "Ana <ana@example.org>", "team@example.org"
    mail["Bcc"] = "boss@example.org"
    mail.set_content(text, **options)
    return mail


@pytest.mark.parametrize("options", [{}, {"cte": "base64"}, {"charset": "cp1252", "cte": "quoted-printable"}])
def test_a_message_has_its_headers_and_text_however_it_is_encoded(options):
    mail = message("It costs 5 €.", **options)
    mail["Date"] = "Tue, 5 May 2026 09:30:00 +0200"
    document = parse("a.eml", mail.as_bytes().replace(b"\n", b"\r\n"))
    assert document.content == f"{TOP}\nDate: 2026-05-05T09:30:00+02:00\n\nIt costs 5 €."
    assert (document.title, document.metadata["date"]) == ("Café roof", "2026-05-05T09:30:00+02:00")


def test_of_two_versions_of_the_text_the_one_that_shows_corrections_is_read():
    mail = message("It costs 240180.")
    mail.add_alternative("<p>It costs <s>240</s>180.</p><footer>Prices may change.</footer>", subtype="html")
    assert parse("a.eml", mail.as_bytes()).content == f"{TOP}\n\nIt costs 180.\n\nPrices may change."


def test_attached_documents_are_read_and_a_damaged_one_costs_only_itself():
    mail = message()
    for name, data in {
        "quote.docx": docx(paragraph("Slates: 400")),
        "old.docx": b"PK",
        "roof.mp4": b"\0",
    }.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    mail.add_attachment(message("Forwarded words."))
    document = parse("a.eml", mail.as_bytes())
    assert "# Attachment: quote.docx\n\nSlates: 400" in document.content
    assert document.content.endswith("Forwarded words.")
    assert document.metadata["attachments"] == ["quote.docx", "old.docx", "roof.mp4"]
    assert [warning[:26] for warning in document.warnings] == ["Attachment 2 was not read."]


def test_a_mailbox_has_a_section_for_each_message():
    box = b"".join(
        b"From ana Tue May  5 09:30:00 2026\n" + message(text).as_bytes() + b"\n" for text in ("One", "Two")
    )
    assert parse("a.mbox", box).content == f"{TOP}\n\nOne\n\n{TOP}\n\nTwo"


def test_an_outlook_message_reads_like_any_other():
    data = outlook_message(
        {
            0x37: "Café roof",
            0x0C1A: "Ana",
            0x0C1F: "ana@example.org",
            0x0E04: "team@example.org",
            0x1000: "In May.",
        }
    )
    assert parse("a.msg", data).content == f"{TOP}\n\nIn May."


@pytest.mark.parametrize("name", ["a.mht", "a.doc"])
def test_a_page_saved_as_one_file_is_read_as_html(name):
    page = message(
        "<title>Menu</title><nav>Home</nav><p>Crème brûlée",
        subtype="html",
        charset="cp1252",
        cte="quoted-printable",
    )
    page.add_related(b"\x89PNG", "image", "png")
    document = parse(name, b"MIME-Version: 1.0\n" + page.as_bytes())
    assert (document.title, document.content) == ("Menu", "Crème brûlée")


def test_what_is_not_a_whole_message_is_refused():
    mail = message()
    mail.add_attachment(bytes(3000), "application", "pdf", filename="a.pdf")
    for data, cause in [
        (b"Just words.", "no headers"),
        (mail.as_bytes()[:-900], "truncated"),
        (b"\xd0\xcf\x11\xe0", "Outlook"),
    ]:
        with pytest.raises(InputError, match=cause):
            parse("a.eml", data)
