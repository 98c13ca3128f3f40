import pytest

from rag_assets.errors import InputError
from tests.support.documents import parse

STORY = "<p>The orchard opens for picking in the first week of September.</p>"
STORY_TEXT = "The orchard opens for picking in the first week of September."


def content(page):
    return parse("a.html", page).content


@pytest.mark.parametrize(
    ("declaration", "encoding"),
    [
        ("", "utf-8"),
        ("", "utf-8-sig"),
        ("", "utf-16"),
        ("", "cp1252"),
        ('<meta charset="iso-8859-1">', "cp1252"),
        ('<meta charset="macintosh">', "mac-roman"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(declaration, encoding):
    text = "A maçã “Reineta” não custa mais de 2 €."
    assert content(f"{declaration}<p>{text}".encode(encoding)) == text


def test_the_sources_encoding_does_not_override_the_page():
    assert parse("a.html", "<meta charset=utf-8><p>maçã", "cp1252").content == "maçã"


@pytest.mark.parametrize(
    "clutter",
    [
        "<script>track()</script><style>p {color: red}</style><noscript>Enable scripts</noscript>",
        "<nav>Home</nav><footer>All rights reserved</footer><aside>Popular</aside>",
        "<header><h1><a href='/'>Hill Farm</a></h1></header>",
        "<div class='menu'><a href='shop.html'>Shop</a></div>",
        "<p hidden>Draft</p><div style='DISPLAY: none'>Draft</div><!-- Draft --><template>Draft</template>",
    ],
)
def test_what_is_not_content_is_left_out(clutter):
    assert content(f"<body>{clutter}{STORY}") == STORY_TEXT


def test_only_the_main_part_is_read_where_one_is_marked():
    page = f"<div>Offers</div><main><header><h1>Apples</h1></header>{STORY}<aside>Bring a bag.</aside></main>"
    assert content(page) == f"# Apples\n\n{STORY_TEXT}\n\nBring a bag."


def test_content_under_a_misleading_name_is_kept():
    assert content(f"<footer>{STORY}</footer>") == STORY_TEXT
    assert "Cider" in content(f"{STORY}<div class=menu>Cider, 3 euros</div>")


def test_sentences_read_as_on_the_page():
    page = "<p>Pick <b>ripe</b> <a href=x>fruit</a>&nbsp;&amp; set <code>max_kg</code> &lt; 5 * 2.<p>Next"
    assert content(page) == "Pick ripe fruit & set max_kg < 5 * 2.\n\nNext"


def test_headings_lists_and_code_keep_their_shape():
    page = "<h2>Steps<a href='#steps'>¶</a></h2><ol start=3><li>Wash<ul><li>twice</ul></ol><pre>a\n  b</pre>"
    assert content(page) == "## Steps\n\n3. Wash\n   - twice\n\n```\na\n  b\n```"


def test_merged_and_nested_cells_stay_in_their_rows():
    page = """<table><caption>Prices</caption><tr><th>Fruit<th colspan=2>Box
        <tr><td rowspan=2>Pear<td><p>small<p>green<td>4
        <tr><td>large<td><table><tr><td>7<td>9</table></table>"""
    assert content(page).split("\n") == [
        "Prices",
        "",
        "| Fruit | Box | |",
        "| --- | --- | --- |",
        "| Pear | small green | 4 |",
        "| Pear | large | 7, 9 |",
    ]


def test_a_table_that_only_lays_out_the_page_is_read_as_blocks():
    page = f"<table><tr><td>Since 1921<td><h1>Apples</h1>{STORY}</table>"
    assert content(page) == f"Since 1921\n\n# Apples\n\n{STORY_TEXT}"


def test_links_are_the_relative_ones_in_the_content():
    targets = [
        "pears.html#ripe",
        "../a%20b.pdf?x=1",
        "https://example.org/c",
        "/d",
        "#e",
        "mailto:f@example.org",
    ]
    page = "<nav><a href=home.html>Home</a></nav>" + "".join(f"<a href='{to}'>see</a>" for to in targets)
    assert parse("a.html", page).links == ["pears.html", "../a b.pdf"]


@pytest.mark.parametrize(("stated", "title"), [("Hill Farm", "Hill Farm"), ("Untitled Document", "Apples")])
def test_the_title_is_the_stated_one_unless_that_is_a_placeholder(stated, title):
    assert parse("a.html", f"<title>{stated}</title><h1>Apples</h1>").title == title


def test_text_nested_very_deeply_is_kept():
    assert content("<div>" * 5000 + STORY) == STORY_TEXT


@pytest.mark.parametrize(
    ("data", "cause"),
    [("<div id=app></div><script src=app.js></script>", "no text"), (b"%PDF-1.7", "binary")],
)
def test_an_unreadable_page_fails_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        content(data)


@pytest.mark.parametrize(
    "struck",
    [
        "<s>not</s>",
        "<del><b>not</b></del>",
        "<strike>not</strike>",
        "<span style='color: red; TEXT-DECORATION: underline line-through'>not</span>",
        "<style>/* a { */ .c1, p > .c2 {text-decoration-line: line-through}</style><span class=c2>not</span>",
    ],
)
def test_struck_out_text_is_left_out(struck):
    assert content(f"<p>Dogs are {struck} allowed.") == "Dogs are allowed."


def test_a_struck_out_heading_or_bullet_leaves_no_mark():
    assert content("<h2><s>Old</s></h2><ul><li><del>Tar</del><li>Rope</ul>") == "- Rope"


def test_a_style_for_some_states_or_screens_strikes_nothing_out():
    css = "b:hover {text-decoration: line-through} @media print { b {text-decoration: line-through} } ]] {text-decoration: line-through}"
    assert content(f"<style>{css}</style><p><b>Kept</b>") == "Kept"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("10<sup>4</sup> and 10<sup>&ndash;3</sup>", "10⁴ and 10⁻³"),
        ("10<span style='vertical-align: super'>4</span>", "10⁴"),
        ("10<span style='font-size: 0.58em; position: relative; top: -0.33em'>4</span>", "10⁴"),
        ("H<span style='font-size: .58em; top: .33em'>2</span>O", "H₂O"),
        ("room <span style='font-size: .9em; margin-top: .3em'>2</span>", "room 2"),
        ("2<sup>n+1</sup> of H<sub>2</sub>O", "2^(n+1) of H₂O"),
        ("the 4<sup>th</sup> in 1990<sup><a href=#n>[3]</a></sup>", "the 4th in 1990[3]"),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "1 1/2"),
        ("<span class=katex><math><msup><mi>c</mi><mn>2</mn></msup></math><span>c2</span></span>", "c²"),
    ],
)
def test_raised_and_lowered_text_makes_no_other_number(written, read):
    assert content(f"<p>{written}") == read


def test_line_breaks_leave_no_backslash_and_the_pages_own_stay():
    assert content("One<br> <br>Two<br><b><br></b><br>C:\\<br>End<pre>a \\\nb</pre>") == (
        "One\n\nTwo\n\nC:\\\nEnd\n\n```\na \\\nb\n```"
    )


def test_confluence_macros_read_as_on_the_page():
    page = """<p>See <ac:link><ri:page ri:content-title="Backups"/></ac:link> by <time datetime="2026-05-01"/>.</p>
    <ac:structured-macro ac:name="code"><ac:parameter ac:name="language">bash</ac:parameter>
    <ac:plain-text-body><![CDATA[sort <in >out &&
  echo "&amp;"]]></ac:plain-text-body></ac:structured-macro>
    <ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>complete</ac:task-status>
    <ac:task-body>Tell ops</ac:task-body></ac:task></ac:task-list>"""
    expected = 'See Backups by 2026-05-01.\n\n```\nsort <in >out &&\n  echo "&amp;"\n```\n\n- [x] Tell ops'
    assert content(page) == parse("a.xml", page).content == expected


def test_an_empty_xhtml_element_does_not_swallow_the_page():
    assert (
        parse(
            "a.xhtml", "<html><head><title/><script src='a.js'/></head><body><p>Text</p></body></html>"
        ).content
        == "Text"
    )
