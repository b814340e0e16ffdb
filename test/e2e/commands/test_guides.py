"""The guides in docs/guides, as they are written, and the links between all the pages."""

import re
import subprocess

import pytest

from guides import code_blocks, run_examples
from harness import ROOT


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_an_image_model(folder):
    (folder / "main.c").write_text(code_blocks("guides/image.md", "c")[0])
    _, output = run_examples("guides/image.md", folder)
    assert re.search("tabby|tiger cat|Egyptian cat", output) and "The first class scores" in output


@pytest.mark.slow
def test_a_text_model(folder):
    namespace, output = run_examples("guides/text.md", folder)
    near, far = namespace["vectors"][1:] @ namespace["vectors"][0]
    assert near > far + 0.3 and "512" in output and output.count("int64_t") == 4


@pytest.mark.slow
def test_a_chat_model(folder, capsys):
    _, output = run_examples("guides/chat.md", folder, TCC_CACHE_DIR=str(folder))
    assert "Paris" in output and "Rome" in capsys.readouterr().out


@pytest.mark.slow
def test_fine_tuning(folder):
    _, output = run_examples("guides/fine-tuning.md", folder)
    assert re.search(r"\sbag\s", output.rpartition("0.png")[2])


def test_shipping(folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    assert run_examples("guides/shipping.md", folder)[1] == "sneaker\n"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    listed = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True)
    pages, broken = [ROOT / name for name in listed.split()], []
    for page in pages:
        text = re.sub(r"(?s)```.*?```", "", page.read_text())
        for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert len(pages) > 20 and not broken
