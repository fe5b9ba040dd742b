import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import xshell
from xshell.files import bundled
from xshell.shell.command import commands, split

CASES = "Feathers;Beak;note;bird\nyes;yes;=1+1;yes\nyes;;;yes\nno;no;;yes\n"


def test_bird_has_exactly_four_rules(run):
    assert run("rules flying-objects --goal bird").stdout.splitlines() == [
        "IF feathers AND beak THEN bird",
        "IF feathers AND NOT engine THEN bird",
        "IF feathers AND NOT wings THEN bird",
        "IF beak AND NOT engine AND NOT wings THEN bird",
    ]


def test_written_rules_give_the_networks_verdicts(run):
    run("rules flying-objects -o rules.kb")
    score = json.loads(run("test rules.kb flying-objects --json").stdout)
    assert (score["cases"], score["accuracy"], score["proved"]) == (32, 1, 1)


def test_decide_prints_an_object_for_each_row(run):
    Path("cases.csv").write_text(CASES)
    birds = [
        json.loads(row)["conclusions"]["bird"]
        for row in run("decide flying-objects cases.csv --json").stdout.splitlines()
    ]
    assert [(bird["value"], bird["status"]) for bird in birds] == [
        (True, "proved"),
        (True, "likely"),
        (False, "proved"),
    ]


def test_decide_writes_the_table_back_with_no_formula(run):
    Path("cases.csv").write_text(CASES)
    run("decide flying-objects cases.csv -o out.csv")
    first = next(csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (first["note"], first["bird decided"], first["bird status"]) == ("'=1+1", "yes", "proved")


def test_test_names_the_rows_that_are_wrong(run):
    Path("cases.csv").write_text(CASES)
    score = json.loads(run("test flying-objects cases.csv --json").stdout)
    assert score["accuracy"] == pytest.approx(2 / 3)
    assert [miss["row"] for miss in score["wrong"]] == [4]


def test_an_output_file_needs_force(run):
    Path("out.kb").write_text("mine")
    assert run("rules flying-objects -o out.kb").exit_code == 1
    assert Path("out.kb").read_text() == "mine"
    assert run("rules flying-objects -o out.kb --force").exit_code == 0
    assert xshell.load("out.kb").rules


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("check car-start", 0, ""),
        ("check never.kb", 1, "can never be TRUE"),
        ("check broken.kb", 1, "broken.kb, line 2"),
        ("consult flying-object", 1, "Did you mean flying-objects?"),
        ("consult flying-objects --goal brid", 1, "Did you mean bird?"),
        ("consult flying-objects --answer wings", 1, "NAME=VALUE"),
        ("test flying-objects missing.csv", 1, "no such file"),
        ("consult", 2, "Missing argument"),
        ("lern", 2, "Did you mean learn?"),
        ("why", 2, "works at the prompt"),
        ("decide flying-objects flying-objects --fast", 2, "No such option"),
    ],
)
def test_exit_status(run, command, status, message):
    Path("never.kb").write_text("ask a\nconclude y\nIF a AND NOT a THEN y")
    Path("broken.kb").write_text("ask a\nIF")
    result = run(command)
    assert result.exit_code == status
    assert message in result.output


def test_list_names_all_that_is_bundled(run):
    assert {*bundled(".kb"), *bundled(".csv")} <= set(
        run("list").stdout.replace(",", " ").replace(".", " ").split()
    )


@pytest.mark.parametrize("name", bundled(".kb"))
def test_show_fits_eighty_columns_but_for_statements(run, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "dumb")
    result = run(f"show {name}")
    assert result.exit_code == 0
    assert [line for line in result.stdout.splitlines() if len(line) > 80 and " THEN " not in line] == []


@pytest.mark.parametrize("name", commands())
def test_every_command_has_help_and_its_examples_parse(run, name):
    command = commands()[name]
    assert command.summary in run(f"help {name}").stdout
    for example in command.examples if not command.rest else ():
        command.parser.make_context(name, split(example)[1:])


def test_the_first_questions_wait_for_no_learner_chart_or_table_reader():
    program = "import sys; from xshell.terminal.main import cli; cli([], standalone_mode=False)"
    program += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], input=b"?\nwings = no\n").split()
    late = (b"xshell.learning", b"xshell.charts", b"xshell.cases.table", b"xshell.fuzzy.engine")
    assert b"xshell.neural.engine" in loaded
    assert [name for name in loaded if name.startswith(late)] == []
