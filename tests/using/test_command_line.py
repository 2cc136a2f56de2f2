import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from own_arms import EMULATED

from armexplore import BadInput, cli, load_model, replay, resume


def test_json_is_one_object_even_if_a_users_code_prints():
    Path("mine.py").write_text(
        "def chatty(learner, poses):\n  print('hi')\n  return -poses[:, 0]\n"
    )
    words = ["run", "--moves", "12", "--criterion", "mine.py:chatty", "--json"]
    out = subprocess.check_output([sys.executable, "-m", "armexplore", *words])
    result = json.loads(out)
    assert result["samples"] == 12
    assert result["mse"] > 0
    assert Path(result["paths"]["report"]).parts[0] == "runs"


def test_the_commands_in_the_closing_summary_work(command):
    said = command("run", "--arm", "worn", "--moves", 40, "--out=-my run").out
    suggested = re.findall(r"armexplore (.*)", said)
    assert {line.split()[0] for line in suggested} == {"show", "predict", "inverse", "export"}
    for line in suggested:
        assert command(*shlex.split(line)).out


def test_default_folders_do_not_collide(command, no_report):
    runs = [command("run", "--moves", 3, "--json").json for _ in range(3)]
    assert len({run["paths"]["folder"] for run in runs}) == 3


def test_options_reach_the_settings(command, no_report):
    words = "--max-step 0.1,0.05 --region 0:1,0.5:2 --candidates 8 --learner lwr --corrected"
    settings = command("run", "--moves", 5, "--json", *words.split()).json["settings"]
    assert settings["max_step"] == [0.1, 0.05]
    assert settings["region"] == [[0, 0.5], [1, 2]]
    assert (settings["candidates"], settings["learner"], settings["corrected"]) == (8, "lwr", True)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("rn", 2, "Did you mean 'run'?"),
        ("run --moves x", 2, "--moves"),
        ("run --moves 0", 1, "from 1 to"),
        ("run --arm wron", 1, "Did you mean 'worn'?"),
        ("run --arm no.toml", 1, "Cannot read no.toml"),
        ("run --until 0.5", 1, "a number and its unit"),
        ("run --max-step 1,2,3", 1, "each of 2 joints"),
        ("run --region 0,1", 1, "LOW:HIGH"),
        ("run --learner no.py:Mine", 1, "Cannot load"),
        ("run --learner os:getcwd", 1, "(spec, settings)"),
        ("run --window", 1, "have a window"),
        ("run --arm so101 --tip-link wrist", 1, "chosen for a URDF"),
        ("run --out RUN", 1, "never overwrites"),
        ("run --resume nowhere", 1, "no run to resume"),
        ("run --resume RUN --seed 9", 1, "`seed` is 3"),
        ("run --resume RUN --out other", 1, "keeps its folder"),
        ("replay nowhere.csv", 1, "Cannot read"),
        ("replay RUN --arm two-link", 1, "The arm has not moved"),
        ("fit RUN", 1, "Give a file"),
        ("show .", 1, "model.npz"),
        ("predict RUN 1", 1, "each of joint_1, joint_2"),
        ("predict RUN 1 nan", 1, "each of joint_1, joint_2"),
        ("predict RUN 1 1 --jason", 1, "No such option: --jason"),
        ("inverse RUN 1e300 0", 1, "each of x, y"),
        ("inverse RUN 0.2 0 --near 1", 1, "each of joint_1, joint_2"),
        ("goto RUN 9 9", 1, "[9.0, 9.0] m is out of reach"),
        ("goto RUN 0.2 0 --seed -1", 1, "`seed`"),
        ("export RUN nowhere/arm.urdf", 1, "Cannot write"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(command, sloppy_run, line, code, words):
    done = command(*(sloppy_run.folder if w == "RUN" else w for w in line.split()), code=code)
    assert re.fullmatch(r"Error: .*\n", done.err)
    assert words in done.err
    assert done.out == ""
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", cli.COMMANDS["Learn"] + cli.COMMANDS["Use a model"])
def test_each_command_has_help(command, name):
    assert name in command().out
    assert "--json" in (page := command(name, "--help").out)
    assert not re.search("<(bool|list)", page + command().out)


def test_help_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "armexplore", "run", "--help"]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +typer$", imports, re.MULTILINE)
    assert not re.search(r"\| +(numpy|scipy|matplotlib|pybullet)$", imports, re.MULTILINE)


@pytest.mark.parametrize("line", ["show", "predict 0.1 0.2"])
def test_using_a_model_imports_only_what_it_needs(sloppy_run, line):
    name, *pose = line.split()
    words = [sys.executable, "-X", "importtime", "-m", "armexplore", name, sloppy_run.folder, *pose]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +numpy$", imports, re.MULTILINE)
    assert not re.search(r"\| +(scipy\.(linalg|spatial|fft)|matplotlib)\b", imports)


class TestSomeoneElsesRun:
    @staticmethod
    def edit_header(old, new):
        log = Path("theirs/log.jsonl")
        assert old in log.read_text()
        log.write_text(log.read_text().replace(old, new, 1))

    @pytest.mark.parametrize("name", ["code.py:run", "own:code.py:run"])
    def test_runs_no_code(self, command, no_report, name):
        Path("code.py").write_text("open('ran', 'w').close()")
        command("run", "--moves", 8, "--out", "theirs")
        self.edit_header('"learner":"kinematic"', f'"learner":"{name}"')
        assert "code.py:run" in command("replay", "theirs", code=1).err
        assert "code.py:run" in command("run", "--resume", "theirs", code=1).err
        assert not Path("ran").exists()

    def test_opens_no_port_unasked(self, command, no_report, monkeypatch):
        Path("arm.toml").write_text(EMULATED)
        command("run", "--arm", "arm.toml", "--moves", 20, "--out", "theirs")
        Path("arm.toml").write_text(EMULATED.replace("emulator", "no-such-port"))
        monkeypatch.setattr("armexplore.config.connect.connect", pytest.fail)
        tip = load_model("theirs").predict([0.1, 0.1])
        assert replay("theirs").samples == 20
        command("show", "theirs")
        command("inverse", "theirs", *tip)
        for words in (["run", "--resume", "theirs"], ["goto", "theirs", *tip]):
            assert "Add --yes" in command(*words, code=1).err
        with pytest.raises(BadInput, match="Give the arm"):
            resume("theirs")
