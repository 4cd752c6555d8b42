import pytest

from stilltrue import screen

VALUE = "hunter2" + "xyzQ9"


@pytest.mark.parametrize("text", [f'DB_PASSWORD = (\n    "{VALUE}"\n)', f"password:\n  {VALUE}\nuser: a"])
def test_a_value_on_the_line_after_its_name_is_masked(text):
    assert screen.mask(text) == text.replace(VALUE, "[redacted]")


@pytest.mark.parametrize("text", ["password:\n  type: string1\n", "if not password:\n    raise Error2(x)\n"])
def test_what_is_nested_under_a_name_is_not_its_value(text):
    assert screen.find(text) is None
