"""Loads two tenants through Dagster, edits their sources, and asks the same question now and in the past.

It works on a copy of `sample/`, in the new folder given or else in `.demo/`.
"""

import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

HERE = Path(__file__).parent
FOLDER = Path(sys.argv[1] if sys.argv[1:] else HERE.parent / ".demo").resolve()
PROGRAM = Path(sys.executable).with_name("rag-assets")
QUESTION = 'search "who approves a large refund?" --tenant acme -k 1'
MEALS = 'search "how much for meals?" --tenant acme -k 1'


def run(arguments: str) -> None:
    print(f"\n$ rag-assets {arguments}", flush=True)
    subprocess.run([PROGRAM, "--config", FOLDER / "rag_assets.yaml", *shlex.split(arguments)], check=True)


def edit(path: str, old: str, new: str) -> None:
    print(f"\n# In {path}, {old!r} becomes {new!r}.")
    file = FOLDER / path
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def main() -> None:
    if not sys.argv[1:] and FOLDER.exists():
        run("db stop")
        shutil.rmtree(FOLDER)
    shutil.copytree(HERE / "sample", FOLDER)
    try:
        run("sync --at 2025-01-01")
        before_the_edits = datetime.now(UTC).isoformat()
        edit("acme/policies/refunds.md", "€200", "€500")
        edit("acme/budgets.csv", "98000.5", "115000")
        edit("acme/allowances/meals.md", "€40", "€45")
        edit("acme/allowances/meals.md", "2025-01-01", "2025-03-01")
        run("sync")
        run(QUESTION)
        run(f"{QUESTION} --as-of 2025-06-01")
        print("\n# The allowance was corrected today, with effect from March 2025. What was true that June?")
        run(f"{MEALS} --as-of 2025-06-01")
        print("\n# And what did the knowledge base say about that June before the correction?")
        run(f"{MEALS} --as-of 2025-06-01 --known-at {before_the_edits}")
        run('search "aprovacao de reembolsos" --tenant globex -k 1')
        run("diff --tenant acme --from 2025-06-01")
        run("history budget_team_finance_2026Q1 --tenant acme")
        run("neighbors team_finance --tenant acme")
        run("verify")
    finally:
        run("db stop")
    print(f"\nTo see these runs in the Dagster UI:\n  {PROGRAM} --config {FOLDER / 'rag_assets.yaml'} dev")


if __name__ == "__main__":
    main()
