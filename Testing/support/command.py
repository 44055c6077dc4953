"""The `autosegdose` command, run in this process."""

import json

from typer.testing import CliRunner

from AutoSegDoseLib.cli.main import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def record(*arguments, exit_code=0):
    result = run(*arguments, "--json")
    assert result.exit_code == exit_code, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    result = run(*arguments, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr
