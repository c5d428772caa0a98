"""The manual matches the program."""

import re

import pytest

from miyabi_agents.config import Config, load_config
from miyabi_contract.settings import setting_names
from support.generated import command_reference
from support.tools import ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("packages/*/README.md")])


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_reference(), "run `nox -s generate`"


def test_every_setting_is_documented():
    page, names = (ROOT / "docs/configuration.md").read_text(), setting_names(Config)
    keys = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    documented = [re.sub(r"^engine\.(review|also)\.", "engine.", key) for key in keys]
    assert [key for key in documented if f"`{key}`" not in page] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_configuration_examples_load(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for example in re.findall(r"```toml\n(.*?)```", text, re.S):
        (tmp_path / ".miyabi.toml").write_text(example)
        assert load_config(tmp_path).model_fields_set
