"""What the command says to common slips."""

import pytest

from support.files import save, stripes


@pytest.fixture(autouse=True)
def _image(tmp_path):
    save(tmp_path / "x.png", stripes()[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("segment x.png -k 2 -k 3", "-k is given 2 times"),
        ("segment x.png -k", "-k needs a value"),
        ("segment x.png -o results_0.5", "results_0.5/ for a folder"),
        ("segment x.png --bias_field", "did you mean --bias-field?"),
        ("segment x.png --colour-space=lab", "did you mean --color-space?"),
        ("segment x.png --k 3", "did you mean -k?"),
        ("compare x.png --method fcm", "did you mean --methods?"),
        ("objects x.png --overlay", "objects has no option --overlay\n"),
        ("segmnet x.png", "did you mean segment?"),
        ("x.png", "did you mean 'isopleth segment x.png'?"),
        ("paint x.png", "'paint' is not a command\n"),
        ("--json segment x.png", "isopleth COMMAND INPUT --json"),
    ],
)
def test_usage_errors_name_the_remedy(cli, words, message):
    assert message in cli(*words.split(), status=2).stderr


def test_an_output_without_its_flag(cli):
    assert "write -o out.png" in cli("segment", "x.png", "out.png", status=1).stderr
    assert "-o" not in cli("info", "x.png", "out.png", status=1).stderr
    assert "-o" not in cli("segment", "x.png", "out.png", "-o", "labels/", status=1).stderr


@pytest.mark.parametrize("command", [[], ["segment"]])
def test_help_as_a_command(cli, command):
    assert cli("help", *command).stdout == cli(*command, "--help").stdout


def test_help_starts_with_the_common_options(cli):
    text = cli("segment", "--help").stdout
    places = [text.index(word) for word in ("Common options:", "--overlay", "--seed", "--threads")]
    assert places == sorted(places)
