"""The manual's recipe for several languages, through a real sync and search."""

import re
from pathlib import Path

import yaml

MANUAL = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
DOCUMENTS = {
    "leave.md": "Every employee gets twenty-five days of paid holiday each year.",
    "refunds.md": "Customers get their money back within two weeks of returning a product.",
    "passwords.md": "If you forget your password, the help desk will reset it.",
}
QUESTIONS = {
    "Wie viel Urlaub bekommen Mitarbeiter?": "leave.md",
    "¿Cuándo devuelven el dinero a los clientes?": "refunds.md",
    "パスワードを忘れた場合はどうすればいいですか": "passwords.md",
}


def test_questions_in_other_languages_find_english_answers(project):
    recipe = re.search(r"## Several languages.*?```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
    project.config |= yaml.safe_load(recipe)
    project.configure()
    for name, text in DOCUMENTS.items():
        project.write(f"docs/{name}", text)
    project.write("docs/long.md", "The car park opens at seven and closes at nine. " * 80)
    project.sync()
    assert {question: project.kb.search(question, k=1)[0].source_path for question in QUESTIONS} == QUESTIONS
