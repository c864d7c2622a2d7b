import re

from playwright.sync_api import expect

from support.browser import status


def work_the_exercise(exercise):
    """14 cells with k = 3, s = 3 and p = 1, rounded up: 6 windows, less one that is trimmed."""
    answer = exercise.get_by_role("textbox", name="answer")
    answer.fill("6")
    answer.press("Enter")
    expect(status(exercise)).to_contain_text("That is the size before the trim.")
    expect(answer).to_be_focused()
    answer.fill("(5,)")
    exercise.get_by_role("button", name="Check").click()
    expect(status(exercise)).to_have_text("Right.")
    expect(exercise).to_contain_text("dropped window")

    exercise.get_by_role("button", name="Another one").click()
    # Seed 2 happens to give the same problem, and is passed over.
    expect(exercise.get_by_role("spinbutton", name="seed")).to_have_value("3")
    expect(answer).to_have_value("")
    exercise.get_by_role("button", name="Show how").click()
    expect(status(exercise)).to_contain_text("The answer is")


def test_an_exercise_on_the_site(page, site):
    page.goto(site + "learn/04-ceil-mode/")
    work_the_exercise(page.locator(".live-explorer .poolscope-explorer", has_text="Predict the shape"))


def test_an_exercise_in_jupyterlab(page, lab):
    lab.run(page, "import poolscope as ps", 'ps.explore("exercise", topic="ceil-shape", seed=1)')
    work_the_exercise(page.locator(".poolscope-explorer"))


def test_the_formula_sheet_prints_on_one_side(page, site):
    page.goto(site + "learn/formula-sheet/")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1


def test_the_worksheet_takes_a_seed(page, site):
    page.goto(site + "learn/worksheet/")
    sheet = page.locator(".live-explorer .poolscope-explorer")
    seed = sheet.get_by_role("spinbutton", name="seed")
    seed.fill("7")
    seed.press("Enter")
    expect(sheet).to_contain_text("Worksheet, seed 7")
    sheet.get_by_role("button", name="Check it").nth(1).click()
    expect(sheet).to_contain_text("Predict the shape")
    expect(seed).to_have_value("7")
