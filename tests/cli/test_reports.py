"""Each format of a campaign whose paths, graphs and messages try to be markup."""

import json
import shlex
import sqlite3
import subprocess
import sys
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

FOLDER = "<i>a & \"b\" #1 'c' 日本"
HOSTILE = '</pre><script>document.title="x"</script><img src=x> ]]> [a](b) {0} | ```\n# out'


@pytest.fixture
def report(strain):
    """A new finding in memory, and a fixed one of strides."""
    campaign = ["fuzz", "--seed", 1, "--jobs", 1, "--out", FOLDER, "--target", "cpu"]
    strain.run(*campaign, "--count", 25, "--max-failures", 1, "--fault", "wrong-stride", status=1)
    # With some vector widths the next fault breaks that graph too, so it is fixed in a run between.
    strain.run(*campaign, "--count", 0)
    strain.run(*campaign, "--count", 25, "--max-failures", 1, "--fault", "tail-store", status=1)
    memory = sqlite3.connect(strain.folder / FOLDER / "memory.sqlite", isolation_level=None)
    record = json.loads(
        memory.execute("SELECT record FROM records WHERE finding = '002'").fetchone()[0]
    )
    for variant in record["variants"]:
        for field in ("reason", "detail", "log"):
            variant[field] += HOSTILE + "\x00\x1b[2J\uffff"
    memory.execute("UPDATE records SET record = ? WHERE finding = '002'", [json.dumps(record)])
    memory.close()
    return strain.json("report", FOLDER)


def test_the_formats_for_ci_systems(strain, report):
    new, fixed = report["findings"]
    assert (new["status"], new["severity"], fixed["status"]) == ("new", "critical", "fixed")
    assert HOSTILE in new["detail"]
    assert min(report["dtypes"].values()) > 0

    suite = ElementTree.parse(strain.folder / FOLDER / "junit.xml").getroot()[0]
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("3", "1", "0")
    (failure,) = suite.iter("failure")
    assert HOSTILE in failure.text
    assert failure.get("type") == "memory"

    strain.run("report", FOLDER, "--as", "sarif", "-o", "out.sarif")
    (run,) = json.loads((strain.folder / "out.sarif").read_text())["runs"]
    (result,) = run["results"]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "memory"
    assert r"\[a\](b) {{0}}" in result["message"]["text"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote(uri) == new["graph"]
    assert not set(uri) & set('<> #"')

    summary = strain.run("report", FOLDER, "--as", "markdown")[0]
    prose, fence = [], ""
    for line in summary.splitlines():
        if fence:
            fence = "" if line == fence else fence
        elif line.startswith("```"):
            fence = line.rstrip("pythons")
        else:
            prose.append(line)
    assert not fence
    assert "# out" not in prose
    assert not any("<" in line.replace("\\<", "") for line in prose)
    (row,) = (line for line in prose if line.startswith("| 002"))
    assert row.replace("\\|", "").count("|") == 7


@pytest.fixture
def browser(tools, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SE_OFFLINE", "true")
    monkeypatch.setattr(
        sys, "path", [*sys.path, *map(str, tools.glob("lib/python3*/site-packages"))]
    )
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = str(tools / "bin/FirefoxApp/firefox")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tools / "lib"))
    with webdriver.Firefox(
        options, webdriver.FirefoxService(str(tools / "bin/geckodriver"))
    ) as driver:
        monkeypatch.delenv("LD_LIBRARY_PATH")
        yield driver


def test_the_page_in_a_browser(strain, report, browser):
    def all_of(selector):
        return browser.find_elements("css selector", selector)

    browser.get((strain.folder / FOLDER / "report.html").as_uri())
    assert browser.title == "Strain on cpu: 1 new, 1 fixed"
    assert not all_of("script, img, i, link, iframe, [src]")
    assert [row.text.split()[:3] for row in all_of("#findings tbody tr")] == [
        ["002", "new", "critical"],
        ["001", "fixed", "low"],
    ]
    all_of("#findings tbody a")[0].click()
    assert HOSTILE in all_of("article:target .difference")[0].text
    assert "AddressSanitizer" in all_of("article:target .log")[0].text
    assert "def graph(" in all_of("article:target .graph")[0].text
    assert len(all_of("article:target .drawing .operator")) >= report["findings"][0]["operators"]
    assert all_of("#finding-001 .drawing .differs")[0].is_displayed()

    words = shlex.split(all_of("article:target .command")[0].text)
    assert words == report["findings"][0]["command"]
    assert strain.json(*words[1:], status=1)["kind"] == "memory"

    assert len(all_of(".chart polyline")) == 2
    assert len(all_of("#progress tbody tr")) == 3
    all_of("#exercised summary")[0].click()
    shown = {chip.text.split()[0] for chip in all_of("#exercised li")}
    assert shown == {*report["exercised"], *report["dtypes"]}
    assert len(all_of("#skips tbody tr")) == len(report["skips"])
    browser.set_window_size(500, 800)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_the_nightly_workflow_is_well_formed(tools, corpus):
    workflow = corpus.parent / ".github/workflows/nightly.yml"
    result = subprocess.run([tools / "bin/actionlint", workflow], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
