import sys

import pytest

from skcalib._inputs._extras import require_extra


def test_one_error_names_all_missing_modules_and_the_command():
    with pytest.raises(
        ImportError, match=r"no_one, no_two\.part.*skcalib\[x\]"
    ) as info:
        require_extra("x", "numpy", "no_one", "no_two.part")
    assert 'pip install ".[x]"' in str(info.value)
    assert info.value.__context__ is None


def test_a_broken_module_raises_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "half_installed.py").write_text("import its_lost_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="its_lost_dependency"):
        require_extra("x", "half_installed")


def test_networks_ask_for_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "skcalib.neural_network", raising=False)
    with pytest.raises(ImportError, match=r"skcalib\[torch\]"):
        import skcalib.neural_network  # noqa: F401
