import pytest

from rag_assets.errors import UsageError
from rag_assets.plugins import Document
from rag_assets.transforms import NAMED_PATTERNS, redact, strip_template_tags


@pytest.mark.parametrize(
    ("pattern", "private"),
    [
        ("email", "zoë.o'neil+hr@mail.example.org"),
        ("phone", "+44 (0)20 7946 0000"),
        ("phone", "(202) 555-0143"),
        ("card", "4111 1111 1111 1111"),
        ("card", "378282246310005"),
        ("iban", "GB82 WEST 1234 5698 7654 32"),
        ("us_ssn", "000-12-3456"),
        ("ipv4", "192.0.2.17"),
        ("secret", "AKIA" + "X" * 16),
        ("secret", "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----"),
        (r"EMP-\d+", "EMP-204"),
    ],
)
def test_a_match_is_replaced_whole(pattern, private):
    assert redact({"note": f"Use {private}."}, patterns=pattern) == {"note": "Use [redacted]."}


def test_ordinary_figures_are_left_alone():
    row = {
        "note": "On 2026-05-01 12:30, v1.2.3.4.5 cost 1,200.50 (+15%) for order 4111111111111112 by @ana.",
        "n": 7,
    }
    assert redact(row, patterns=list(NAMED_PATTERNS)) == row


def test_every_text_of_a_document_is_redacted():
    who = "ana@example.org"
    document = Document(
        "a.md", f"Ask {who}", "a", f"To {who}", tags=[who], metadata={"roles": {who: [who, 1]}}
    )
    assert redact(document, mask=r"\1") == Document(
        "a.md", r"Ask \1", "a", r"To \1", tags=[r"\1"], metadata={"roles": {r"\1": [r"\1", 1]}}
    )


def test_one_pattern_does_not_hide_a_match_from_another():
    assert redact({"a": "ana@example.org"}, patterns=[r"\bexample\b", "email"], mask="*") == {"a": "*"}


@pytest.mark.parametrize("pattern", ["emails", "(", ""])
def test_a_mistyped_pattern_is_refused(pattern):
    with pytest.raises(UsageError, match="Pattern 2"):
        redact({}, patterns=["email", pattern])


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ('Read [the policy]({% page "/leave/" %}) first.', "Read the policy first."),
        ('Read [the policy]({% page "Leave" %}).', "Read the policy."),
        ('Read [it]({{< ref "leave.md" >}}#days "Leave") or [this]({{ a }}{{ b }}).', "Read it or this."),
        ("[![Map]({{ picture }})]({{ url }}) ![]({{ logo }})", "Map"),
        ("Read [it][1].\n\n[1]: {{ url }}", "Read [it][1]."),
        (
            "[Leave]({{ site.baseurl }}/leave.md), `[a]({{ b }})`, [c]()",
            "[Leave](/leave.md), `[a]({{ b }})`, [c]()",
        ),
        ('See {% page "Annual leave" %} first.', "See Annual leave first."),
        (
            "One\n\n{% include 'a.html' %}\n\n{%- if a -%}\nTwo {{ a | upcase }} three\n{% endif %}",
            "One\n\nTwo three",
        ),
        ("One{# why #}\n{% comment %}\nOld\n{% endcomment %}\nTwo", "One\nTwo"),
        ("Take {% if a %}10{% else %}20{% endif %} days.", "Take 10 / 20 days."),
        ("{% raw %}Write {{ name }}.{% endraw %}", "Write {{ name }}."),
        ('{{< note title="Careful" >}}\nHot.\n{{< /note >}}', "Careful\nHot."),
        (
            "`{{ a }}` and\n\n```\n{% b %}\n\n\n```\n\n## Top {#top} <Tab>",
            "`{{ a }}` and\n\n```\n{% b %}\n\n\n```\n\n## Top {#top} <Tab>",
        ),
    ],
)
def test_template_tags_go_and_words_stay(written, kept):
    assert strip_template_tags(Document("a.md", written)).content == kept
    assert strip_template_tags({"body": written, "n": 1}) == {"body": kept, "n": 1}


def test_an_mdx_page_also_loses_its_components():
    page = """import Tabs from '@theme/Tabs';
import {
  Tab,
} from './tab';

import duties are paid first.

<Tabs groups={[{a: 1 > 0}]}>
<Tab label="Linux">
Run it. {/* check */}
</Tab>
</Tabs>"""
    assert (
        strip_template_tags(Document("a.mdx", page)).content
        == "import duties are paid first.\n\nLinux\nRun it."
    )
