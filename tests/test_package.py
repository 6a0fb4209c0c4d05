import subprocess
import sys
import tomllib
from pathlib import Path

import galpi


def test_the_public_names():
    assert set(galpi.__all__) == {
        *("Memory", "Conversation", "Turn", "User", "Message", "Fact", "Context", "Trace", "fit"),
        *("Policy", "Mask", "Retention", "FOREVER"),
        *("GalpiError", "InputError", "BudgetError", "BusyError", "ConflictError", "ErasedError"),
        *("StoreError", "ModelError", "NotFoundError", "MissingExtraError"),
    }
    assert all(
        issubclass(getattr(galpi, name), galpi.GalpiError) for name in galpi.__all__ if "Error" in name
    )


def modules_after(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


def test_fit_loads_no_store():
    loaded = modules_after("import galpi; galpi.fit(['Hello'], 100); assert 'Memory' in dir(galpi)")
    assert not loaded & {"sqlite3", "galpi.engine"}


def test_importing_loads_nothing_heavy():
    heavy = {
        "numpy",
        "asyncio",
        "openai",
        "anthropic",
        "cryptography",
        "rich",
        "typer",
        "phonenumbers",
        "splintr",
    }
    assert not heavy & modules_after("from galpi import *")


def test_the_server_names_its_missing_extra():
    code = "import sys; sys.modules['aiohttp'] = None; import galpi.server.app"
    assert (
        '".[server]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_the_all_extra_gathers_the_others():
    extras = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    named, *spelled_out = extras["all"]
    assert set(named.removeprefix("galpi")[1:-1].split(",")) == set(extras) - {"all", "dev", "embeddings"}
    assert [entry.partition(";")[0] for entry in spelled_out] == extras["embeddings"]
