"""Optional dependencies, and the one error that says how to install them."""

from importlib import import_module


def require_extra(extra: str, *modules: str) -> None:
    """Import `modules`, or raise one ImportError that names all that are missing.

    A module that is installed but broken raises its own error, since installing
    the extra would not mend it.
    """
    missing = [module for module in modules if not _can_import(module)]
    if missing:
        raise ImportError(
            f"This part of skcalib needs {', '.join(missing)}, from the optional "
            f'"{extra}" extra. Install it with `pip install "skcalib[{extra}]"`, or '
            f'with `pip install ".[{extra}]"` in a clone of the repository.'
        )


def _can_import(module: str) -> bool:
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        return False
    return True
