from harness import BUILD, ROOT


def test_the_page_of_ops_is_current():
    advice = "run `cmake --build build --target update-op-reference`"
    assert (ROOT / "docs" / "ops.md").read_text() == (BUILD / "ops.md").read_text(), advice
