import pytest

from islands import Categorical, Integer, Ordinal, Real
from islands.tuning.space_file import read_space

SPACE = """
C = { real = [1e-3, 1e3], log = true }
kernel = { categorical = ["rbf", "poly"] }
cache = { ordinal = [100, 200] }
shrink = [true, false]

[degree]
integer = [2, 5]
when = { kernel = ["poly"] }
"""


@pytest.mark.parametrize("saved", [SPACE.encode(), SPACE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_every_kind_is_read_however_the_editor_saved_it(tmp_path, saved):
    (tmp_path / "space.toml").write_bytes(saved)
    assert repr(read_space(tmp_path / "space.toml")) == repr(
        {
            "C": Real(1e-3, 1e3, log=True),
            "kernel": Categorical(["rbf", "poly"]),
            "cache": Ordinal([100, 200]),
            "shrink": [True, False],
            "degree": Integer(2, 5, when={"kernel": ["poly"]}),
        }
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = { rael = [0, 1] }", "'rael'. The valid keys are real, integer, ordinal, categorical, log, sigma, when"),
        ("x = { real = [1, 2], logg = true }", "unknown key 'logg'"),
        ("model.lr = { real = [1, 2] }", "needs quotes"),
        ("x = { real = [1, 2], integer = [1, 2] }", "exactly one of"),
        ("x = { log = true }", "exactly one of"),
        ("x = { real = [0,5, 1,5] }", "takes two numbers"),
        ("x = { real = 1 }", "takes two numbers"),
        ("x = { real = ['0', '1'] }", "finite numbers"),
        ("x = { real = [2, 1] }", "inverted"),
        ("x = { real = [1, 2], log = 'false' }", "true or false"),
        ("x = { ordinal = [1, 2], log = true }", "only to real and integer"),
        ("x = { categorical = 'abc' }", "must be a list"),
        ("x = { real = [0, 1], when = 'k' }", "`when` must look like"),
        ("x = { real = [0, 1], when = { k = [1] } }", "'k', which is not in the space"),
        ("k = ['a']\nx = { real = [0, 1], when = { k = ['b'] } }", "'b' is not among"),
        ("x = 3", "list of one"),
        ("# nothing", "no parameters"),
        ("\nx = { real = [0, 1], log = True }", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_file(shell, text, cause):
    shell.write("space.toml", text)
    shell.tune().refused("space.toml", cause)


def test_a_file_that_cannot_be_read_is_named(shell):
    (shell.folder / "space.toml").write_text(SPACE, encoding="utf-16")
    shell.tune().refused("space.toml is not UTF-8")
    (shell.folder / "space.toml").unlink()
    shell.tune().refused("space.toml: No such file")
