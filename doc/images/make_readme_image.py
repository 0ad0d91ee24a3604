"""Redraw readme.png from its example: ``python doc/images/make_readme_image.py``."""

import runpy
from pathlib import Path

import matplotlib
from PIL import Image

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "plot_is_my_model_calibrated.py"

if __name__ == "__main__":
    matplotlib.use("agg")
    path = HERE / "readme.png"
    runpy.run_path(str(EXAMPLE))["figure"].savefig(path, dpi=150)
    # A palette makes the file a third of the size, and looks the same.
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)
