"""Editors, signals, disks and wrong files: one clear line, and nothing lost."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import xshell

SMALL = "ask a\nconclude y\n"
XSHELL = [sys.executable, "-m", "xshell"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(xshell.__file__).parents[1])}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def editor(run, tmp_path, monkeypatch):
    """Makes the editor a script, to which `draft` is the open file."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Path("small.kb").write_text(SMALL)

    def install(script):
        start = "import os, sys\ndraft = open(sys.argv[1], 'ab', 0)\n"
        Path("editor.py").write_text(start + script, encoding="utf-8")
        monkeypatch.setenv("VISUAL", f'"{sys.executable}" editor.py')

    return install


def drafts():
    return [path.read_text() for path in Path().glob("xshell-draft-*")]


def test_an_editor_may_save_windows_1252(run, editor):
    editor("draft.write('help a \"Avez-vous déjà eu de la fièvre après le dîner?\"'.encode('cp1252'))")
    run("consult small", "edit", "save")
    assert "déjà eu de la fièvre" in Path("small.kb").read_text(encoding="utf-8") and not drafts()


@pytest.mark.parametrize("command", ['"vi', "no-such-editor"])
def test_an_editor_that_cannot_start_leaves_the_shell_running(run, editor, monkeypatch, command):
    monkeypatch.setenv("VISUAL", command)
    result = run("consult small", "edit", "IF a THEN y", "save")
    assert "EDITOR" in result.stderr and "IF a" in Path("small.kb").read_text() and not drafts()


@pytest.mark.parametrize("ending", ["sys.exit(1)", "draft.write(b'IF oops')"])
def test_edits_that_cannot_be_taken_are_kept(run, editor, ending):
    editor(f"draft.write(b'IF a THEN y\\n'); {ending}")
    result = run("consult small", "edit", "show")
    assert "kept in" in result.stderr and "IF a THEN y" in drafts()[0] and "IF a" not in result.stdout


def test_the_next_edit_goes_on_with_the_draft(run, editor):
    editor("if not os.path.exists('x'): open('x', 'w'); draft.write(b'IF a THEN y'); sys.exit(1)")
    run("consult small", "edit", "edit", "yes", "save")
    assert "IF a THEN y" in Path("small.kb").read_text() and not drafts()


@posix
def test_ctrl_c_in_the_editor_is_the_editors_own(run, editor):
    editor(f"os.kill({os.getpid()}, 2); draft.write(b'IF a THEN y')")
    run("consult small", "edit", "save")
    assert "IF a THEN y" in Path("small.kb").read_text()


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_half_written_file(tmp_path, name):
    (tmp_path / "a.kb").write_text("ask n from 0 to 99999\nconclude y\nIF n > 5 THEN y\n")
    (tmp_path / "a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(50_000)))
    process = subprocess.Popen(
        [*XSHELL, "decide", "a.kb", "a.csv", "-o", "out.csv"],
        cwd=tmp_path,
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    while len(os.listdir(tmp_path)) == 2 and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(getattr(signal, name))
    assert process.communicate()[1].splitlines()[-1] == f"Stopped by {name}."
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "a.kb"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["show car-start", "test flying-objects flying-objects --json"])
def test_a_full_disk_is_one_line(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*XSHELL, *command.split()], stdout=full, stderr=subprocess.PIPE, env=ENVIRONMENT
        )
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"No space" in done.stderr


@posix
def test_ctrl_c_during_the_imports_is_one_line():
    script = (
        "import runpy, signal, sys\n"
        "signal.signal(2, signal.default_int_handler)\n"
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'numpy' and signal.raise_signal(2))\n"
        "runpy.run_module('xshell', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script], input=b"", capture_output=True, env=ENVIRONMENT)
    assert (done.returncode, done.stderr) == (130, b"Interrupted.\n")


def test_the_shell_outlives_a_lack_of_memory(run, monkeypatch):
    monkeypatch.setattr("xshell.evaluation.checks.check", lambda _: bytearray(2**60))
    result = run("consult flying-objects", "check", "save a.kb")
    assert "not enough memory" in result.stderr and Path("a.kb").exists()


@pytest.mark.parametrize(("line", "named"), [("report r.html", "in .md"), ("save-answers r.kb", "in .json")])
def test_a_file_is_not_written_under_another_formats_suffix(run, line, named):
    assert named in run("consult flying-objects", line).stderr and not os.listdir()


@pytest.mark.parametrize(
    ("line", "suffix"),
    [
        ("save", "kb"),
        ("rules -o", "kb"),
        ("report", "md"),
        ("save-answers", "json"),
        ("lesson 1 -o", "lesson"),
    ],
)
def test_a_folder_is_refused_and_a_file_may_share_its_name(run, line, suffix):
    os.mkdir("visit")
    result = run("consult flying-objects", f"{line} visit/", f"{line} new/", f"{line} visit")
    assert result.stderr.count("is a folder") == 2
    assert sorted(map(str, Path().rglob("*"))) == ["visit", f"visit.{suffix}"]


@pytest.mark.parametrize(("saved", "named"), [("utf-16", "cp1252"), ("utf-16-le", "utf-8")])
@pytest.mark.parametrize("line", ["decide flying-objects", "show"])
def test_utf_16_under_another_encodings_name_is_refused(run, line, saved, named):
    Path("file").write_text("wings,beak\nyes,no\n", saved)
    result = run(f"{line} file --encoding {named}")
    assert result.exit_code == 1 and "Try --encoding utf-16" in result.stderr


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("a.clp", "; rules\n(defrule r\n  (a)\n  =>\n  (assert (b)))", "CLIPS"),
        ("a.FLL", "Engine: tip\nInputVariable: x\n  range: 0 1", "FuzzyLite"),
        ("a.fcl", "FUNCTION_BLOCK tip\nVAR_INPUT\nx: REAL;\nEND_VAR", "Fuzzy Control Language"),
        ("a.json", '{\n "format": 1\n}', "JSON"),
        ("a.dot", "digraph {\n a -> b\n}", "Graphviz"),
        ("a.txt", "Dear Ann,\nthe rules\nare attached.\nYours", "no statement"),
    ],
)
def test_a_foreign_format_is_named_whatever_the_file_is_called(run, name, text, named):
    for path in (name, "renamed.kb"):
        Path(path).write_text(text)
        result = run(f"consult {path}")
        assert result.exit_code == 1 and named in result.stderr and result.stderr.count("\n") == 1
