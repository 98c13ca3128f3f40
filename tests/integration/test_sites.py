"""A site answers with something other than what was asked for. Nothing false is stored, and nothing is lost."""

import zipfile
from itertools import count

import pytest

from tests.support.documents import lines, pdf
from tests.support.file_servers import web_server
from tests.support.project import DOCS

LOGIN = "<html><title>Welcome</title><form>Sign in <input type=Password></form></html>"
ARTICLE = f"<p>{'Ferries leave at nine. ' * 40}</p>"
TERMS = 200, {"Content-Type": "application/pdf"}, pdf(lines("Tickets are not refunded."))


@pytest.fixture
def site(project):
    with web_server(project.folder / "site") as server:
        yield server


@pytest.fixture
def elsewhere(tmp_path):
    with web_server(tmp_path / "elsewhere") as server:
        yield server


def publish(project, site, pages, more="", **settings):
    entries = "".join(f"<url><loc>{path.replace('&', '&amp;')}</loc>{more}</url>" for path in pages)
    site.answers |= pages | {"/sitemap.xml": f"<urlset>{entries}</urlset>"}
    project.tenant("acme", DOCS | {"path": f"{site.url}/sitemap.xml"} | settings)


def served(project):
    return {record.source_path: record.content for record in project.kb.records(kind="document")}


def redirect(status, to):
    return status, {"Location": to}, ""


def listing(*links):
    return "<title>Index of /</title>" + "".join(f'<a href="{link}">{link}</a>' for link in links)


def plain(text, **headers):
    return 200, {"Content-Type": "text/plain"} | headers, text


def test_nothing_that_stands_in_for_a_page_or_a_file_replaces_it(project, site, elsewhere):
    pages = {
        "/hr/leave": "<p>25 days.</p>",
        "/download/7": TERMS,
        "/a.md": plain("Ferries."),
        "/t.pdf": TERMS,
    }
    publish(project, site, pages)
    project.sync()
    before = served(project)
    site.answers |= dict.fromkeys(["/", "/portal", "/login?next=x"], "<p>Please come in.</p>")
    elsewhere.answers["/"] = "<p>Another site.</p>"
    for answer in [
        redirect(302, "/portal"),
        redirect(301, "/login?next=x"),
        redirect(301, "/"),
        redirect(301, elsewhere.url),
        (202, {}, ""),
        LOGIN,
        404,
    ]:
        site.answers |= dict.fromkeys(pages, answer)
        assert sorted(failure.path for failure in project.sync(failing=True).failures) == sorted(before)
        assert served(project) == before
    site.answers |= pages
    assert project.sync().unchanged == 4


def test_a_page_that_has_moved_or_has_a_login_form_in_a_corner_is_read(project, site):
    moves = {"/old": (301, "/new"), "/a": (302, "/v3/a/"), "/": (302, "/en/")}
    site.answers |= {to: f"<p>At {to}.</p>" for _, to in moves.values()}
    pages = {path: redirect(*move) for path, move in moves.items()}
    publish(project, site, pages | {"/times": f"{ARTICLE}<input type=password>", "/login": LOGIN + "Help."})
    project.sync()
    assert sorted(served(project)) == ["a.html", "index.html", "login.html", "old.html", "times.html"]


def test_a_short_page_with_a_login_form_in_its_sidebar_is_read(project, site):
    text, form = "<p>Ferries leave at nine from the north pier, all year.</p>", "<input type=password>"
    pages = {"/a": f"{text}<aside>{form}</aside>", "/b": f'<div id="sidebar">{form}</div>{text}'}
    publish(project, site, pages)
    assert project.sync().added == 2
    site.answers["/a"] = f"<title>Ferries and trams</title><h1>Welcome</h1><aside>{form}</aside>"
    assert [failure.path for failure in project.sync(failing=True).failures] == ["a.html"]


def test_a_page_may_move_to_an_address_about_logins(project, site):
    short = {"/1": "/1-how-to-sign-in", "/2": "/design-in-practice", "/3": "/auth/tokens"}
    long = {"/4": "/docs/sso", "/5": "/docs/login"}
    site.answers |= dict.fromkeys(short.values(), "<p>Ask us.</p>") | dict.fromkeys(long.values(), ARTICLE)
    publish(project, site, {path: redirect(301, to) for path, to in (short | long).items()})
    assert project.sync().added == 5


def test_a_page_about_logins_is_not_replaced_by_a_login_page(project, site):
    pages = {"/help/sso-setup": "<p>Ask us.</p>", "/help/login": "<p>Use your badge.</p>"}
    publish(project, site, pages)
    project.sync()
    site.answers |= {"/help/sso-setup": LOGIN, "/help/login": redirect(302, "/login?next=x")}
    site.answers["/login?next=x"] = ARTICLE
    report = project.sync(failing=True)
    assert (len(report.failures), report.changed) == (2, 0)


def test_a_section_may_send_its_visitors_on_to_its_first_page(project, site):
    moves = {"/docs/": "/docs/intro", "/articles/7": "/articles/7-ferries", "/": "/en/latest/"}
    site.answers |= {to: ARTICLE + to for to in moves.values()}
    publish(project, site, {path: redirect(307, to) for path, to in moves.items()})
    assert project.sync().added == 3
    site.answers |= dict.fromkeys(moves.values(), f"<nav>{ARTICLE}</nav><p>Your session has ended.</p>")
    site.answers |= {"/": redirect(302, "/portal"), "/portal": ARTICLE}
    report = project.sync(failing=True)
    assert (len(report.failures), report.changed) == (3, 0)


def test_a_login_page_does_not_rename_and_close_a_sources_one_file(project, site):
    site.answers["/download/7"] = TERMS
    project.tenant("acme", DOCS | {"path": f"{site.url}/download/7"})
    project.sync()
    site.answers["/download/7"] = LOGIN
    assert "login page" in project.sync(failing=True).failures[0].reason
    assert served(project) == {"7.pdf": "Tickets are not refunded."}


def test_a_subfolder_may_be_an_alias_of_a_listing_but_no_folder_of_a_bare_portal(project, site):
    project.write("site/v2/a.md", "Ferries.")
    site.answers |= {"/docs/": listing("latest/"), "/docs/latest/": redirect(302, "/v2/")}
    project.tenant("acme", DOCS | {"path": f"{site.url}/docs/"})
    project.sync()
    site.answers |= {
        "/docs/": redirect(302, "/portal/"),
        "/portal/": f'<script src="{site.url}/app.js"></script>',
    }
    assert "redirects to another page" in project.sync(failing=True).failures[0].reason
    assert served(project) == {"latest/a.md": "Ferries."}


@pytest.mark.parametrize("path", ["{url}/a.md", "{url}/sitemap.xml", "zip://::{url}/a.zip"])
def test_a_file_may_come_from_another_origin_which_is_sent_no_header(project, site, elsewhere, path):
    with zipfile.ZipFile(project.write("elsewhere/a.zip", ""), "w") as archive:
        archive.write(project.write("elsewhere/a.md", "Ferries."), "a.md")
    site.answers["/a.zip"] = redirect(302, f"{elsewhere.url}/a.zip")
    options = {"headers": {"X-Api-Key": "hunter2"}, "client_kwargs": {"headers": {"X-Team": "hunter2"}}}
    settings = {
        "path": path.format(url=site.url),
        "storage_options": {"http": options} if "::" in path else options,
    }
    publish(project, site, {"/a.md": redirect(302, f"{elsewhere.url}/a.md")}, **settings)
    project.sync()
    assert served(project) == {"a.md": "Ferries."}
    assert all(headers["X-Api-Key"] == headers["X-Team"] == "hunter2" for headers in site.headers)
    assert not any("hunter2" in str(headers) for headers in elsewhere.headers)


def test_nothing_that_stands_in_for_a_subfolder_closes_its_files(project, site):
    for name in ("a.md", "b.md", "hr/c.md"):
        project.write(f"site/{name}", f"Text of {name}.")
    project.tenant("acme", DOCS | {"path": f"{site.url}/"})
    project.sync()
    site.answers["/portal"] = '<title>Portal</title><p><a href="/help">Help</a></p>'
    redirects = [redirect(302, "/portal"), redirect(301, "/portal"), redirect(301, "/")]
    for answer in [*redirects, (202, {}, ""), "", LOGIN, "<h1>Back soon</h1>"]:
        site.answers["/hr/"] = answer
        report = project.sync(failing=True)
        assert "/hr/" in report.failures[0].reason and report.deleted == 0
    site.answers["/hr/"] = listing()
    assert project.sync().deleted == 1


def test_a_listing_in_pages_is_read_to_its_end(project, site):
    for name in "abcde":
        project.write(f"site/{name}.md", f"Text of {name}.")
    site.answers |= {
        "/": listing("a.md", "?C=N;O=D") + '<a href="?p=2">Next ›</a>',
        "/?p=2": (200, {"Link": '</?from=c>; rel="next"'}, listing("b.md")),
        "/?from=c": listing("c.md", "?page=4"),
        "/?page=4": listing("d.md") + '<a rel="next" href="rest.html">…</a>',
        "/rest.html": listing("e.md"),
    }
    project.tenant("acme", DOCS | {"path": f"{site.url}/"})
    project.sync()
    assert sorted(served(project)) == [f"{name}.md" for name in "abcde"]
    assert not any("C=N" in path for _, path in site.requests)
    site.answers["/?page=4"] = 503
    assert project.sync(failing=True).deleted == 0


@pytest.mark.parametrize("path", ["/v2", "/docs/", "/latest/"])
def test_a_folder_that_has_moved_is_read_where_it_is(project, site, path):
    project.write("site/v2/a.md", "Ferries.")
    project.write("site/people/b.md", "Trams.")
    site.answers |= {"/docs/": redirect(301, "/v2/"), "/latest/": redirect(302, "/v2/")}
    site.answers |= {"/v2/": listing("/v2/a.md", "hr/", "../"), "/v2/hr/": redirect(301, "/people/")}
    project.tenant("acme", DOCS | {"path": site.url + path})
    project.sync()
    assert served(project) == {"a.md": "Ferries.", "hr/b.md": "Trams."}


def test_an_etag_saves_a_download_but_a_full_sync_does_not_believe_it(project, site):
    publish(project, site, {"/a.md": plain("Limit 1.", ETag='"1"'), "/b": (200, {"ETag": '"1"'}, "Limit 1.")})
    project.sync()
    site.answers |= {"/a.md": plain("Limit 2.", ETag='"1"'), "/b": (200, {"ETag": '"1"'}, "Limit 2.")}
    site.requests.clear()
    project.sync()
    assert [path for method, path in site.requests if method == "GET"] == ["/sitemap.xml"]
    project.sync(full=True)
    assert served(project) == {"a.md": "Limit 2.", "b.html": "Limit 2."}


def test_files_load_once_though_every_reply_has_another_etag(project, site):
    tags = count()
    site.answers["/a.md"] = lambda: plain("Ferries.", ETag=f'"{next(tags)}"')
    site.answers["/t.csv"] = lambda: plain("id,fare\n1,2\n", ETag=f'"{next(tags)}"')
    table = {"name": "t", "kind": "table", "path": f"{site.url}/t.csv", "entity_type": "t", "key": "id"}
    project.tenant("acme", DOCS | {"path": f"{site.url}/a.md"}, table)
    assert [(report.added, report.changed) for report in (project.sync(), project.sync())] == [(2, 0), (0, 0)]
    assert project.kb.verify().violations == []


def test_a_page_that_is_gone_for_good_is_closed(project, site):
    publish(project, site, {"/a": "Ferries.", "/b": "Trams."})
    project.sync()
    site.answers["/b"] = 410
    assert project.sync().deleted == 1


def test_addresses_that_differ_only_by_query_are_records_of_their_own(project, site):
    files = {f"/get.md?id={n}&Signature=s{n}&Expires=9": plain(f"Number {n}.") for n in (1, 2)}
    publish(project, site, files | {"/a.md?v=3": plain("Ferries.")})
    site.answers["/"] = listing(*files, "/a.md?v=3")
    for path in ("/sitemap.xml", "/"):
        project.tenant("acme", DOCS | {"path": site.url + path})
        project.sync()
        assert served(project) == {"get?id=1.md": "Number 1.", "get?id=2.md": "Number 2.", "a.md": "Ferries."}


def test_a_sitemaps_entry_is_read_by_its_type_and_not_asked_for_again(project, site):
    download = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": "attachment; filename=t.md",
    }
    pages = {
        "/download/7": TERMS,
        "/docs/node.js": "<p>Install it.</p>",
        "/get?id=8": (200, download, "Trams."),
    }
    publish(project, site, pages | {"/logout": 500}, "<lastmod>2024-03-14</lastmod>", exclude="logout.html")
    project.sync()
    assert served(project) == {
        "download/7.pdf": "Tickets are not refunded.",
        "docs/node.js.html": "Install it.",
        "get?id=8.md": "Trams.",
    }
    assert ("HEAD", "/logout") not in site.requests
    site.requests.clear()
    assert (project.sync().unchanged, site.requests) == (3, [("GET", "/sitemap.xml")])
