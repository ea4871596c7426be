import re
from pathlib import Path

import pytest
import yaml

import soundscape_gen
from soundscape_gen.formats.recipe.load import load_recipe

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", ["python.md", "scoring.md"])
def test_the_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundscape_gen.generate("demo", clips=2)
    examples, names = blocks(ROOT / "docs" / name, "python"), {}
    for example in examples:
        exec(example, names)
    assert names["sg"] is soundscape_gen


def test_the_recipe_examples_load():
    examples = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]
    assert len(examples) >= 4
    for example in examples:
        assert load_recipe(example).written().keys() >= example.keys()


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            titles = (
                re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                if anchor and target.exists()
                else []
            )
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page_and_the_manual_every_public_name():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
    manual = (ROOT / "docs/python.md").read_text()
    assert [name for name in soundscape_gen.__all__ if f"`{name}`" not in manual] == ["__version__"]
