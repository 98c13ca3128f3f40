"""Takes the tags of site generators out of Markdown, and keeps the words that a reader would see."""

import re

_FENCE = r"^[ \t>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~]*+$|\Z)"
_CODE_SPAN = r"(?<!`)(?P<ticks>`{1,8}+)(?!`)(?:[^\n]|\n(?!\n)){1,2000}?(?<!`)(?P=ticks)(?!`)"
_BLOCK = (
    r"\{%-?\s*+(?P<block>raw|verbatim|comment|highlight)\b[^%]{0,200}+%\}"
    r"(?P<inside>(?s:.*?))(?:\{%-?\s*+end(?P=block)\s*+-?%\}|\Z)"
)
_TEMPLATE = (
    r"(?P<tag>\{%(?s:(?!\{%).){0,2000}?%\}|\{\{[<%](?s:(?!\{\{).){0,2000}?[>%]\}\})"
    r"|\{\{(?s:(?!\{\{).){0,500}?\}\}\}?|\{#[\s-](?s:(?!\{#).){0,2000}?#\}"
)
_EXPRESSION = r"\{(?>[^{}]|\{(?>[^{}]|\{[^{}]*+\})*+\}){0,2000}+\}"
_MDX = (
    rf"(?P<component></?[A-Z][\w.]*+(?=[\s/>])(?>\"[^\"]*+\"|'[^']*+'|{_EXPRESSION}|[^<>\"'{{]){{0,500}}+>)"
    r"|\{/\*(?s:(?!\{/\*).){0,5000}?\*/\}"
    r"|^(?:import\s(?=[^\n]*?[{'\"])|export (?:const|default|function|let|\{))(?>.++\n?)*+"
)
_TAGS = {
    mdx: re.compile(
        "|".join([f"(?P<code>{_FENCE}|{_CODE_SPAN})", _BLOCK, *[_MDX] * mdx, _TEMPLATE]), re.MULTILINE
    )
    for mdx in (False, True)
}
_LABEL = re.compile(r"""\b(?:title|label|caption|text|summary)=(["'])(.+?)\1""")
# A tag such as {% page "Annual leave" %} is shown as its argument.
_SOLE_ARGUMENT = re.compile(
    r"""\{%-?\s*(?!include|extends|import|render|when|if|load|url|static|link|layout|section)\w+\s+(["'])([^"/]+?)\1\s*-?%\}"""
)
_OTHERWISE = re.compile(r"\{%-?\s*(?:else|elsif|elif|when)\b")
# Stands where a tag was until the space around it has been closed up.
_GAP = "\ufdd0"
_LINES_OF_GAPS = re.compile(rf"(\n\n|\A)?(?>^[ \t]*+(?>{_GAP}[ \t]*+)++(?:\n|\Z)(?(1)\n*+))++", re.MULTILINE)
_GAPS = re.compile(rf"( ?)(?:{_GAP} ?)*{_GAP}( ?)($)?", re.MULTILINE)


def without_template_tags(text: str, mdx: bool) -> str:
    stripped = _TAGS[mdx].sub(_shown, text)
    if stripped == text:
        return text
    stripped = _LINES_OF_GAPS.sub(lambda lines: lines[1] or "", stripped)
    return _GAPS.sub(lambda gap: "" if gap[3] is not None else gap[1] or gap[2], stripped).strip("\n")


def _shown(found: re.Match[str]) -> str:
    if found["code"]:
        return re.sub(r"\{%-?\s*(?:end)?raw\s*-?%\}", _GAP, found[0])
    if found["block"]:
        return _GAP if found["block"] == "comment" else f"{_GAP}{found['inside']}{_GAP}"
    tag = found["tag"] or found.groupdict().get("component") or ""
    if _OTHERWISE.match(tag) and found.string[found.start() - 1] != "\n":
        return f"{_GAP} / {_GAP}"  # Both branches are kept, and must not join: 10 or 20 is not 1020.
    if label := _SOLE_ARGUMENT.fullmatch(tag) or _LABEL.search(tag):
        return label[2] if tag.startswith("{") or tag.endswith("/>") else f"{label[2]} {_GAP}"
    return _GAP + "\n" * found[0].endswith("\n")
