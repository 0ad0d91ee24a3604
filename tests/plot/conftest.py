import pytest


@pytest.fixture
def pyplot():
    """Let a Display make a figure of its own, and close it afterwards."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    yield plt
    plt.close("all")
