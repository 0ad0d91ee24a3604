"""What users pass becomes canonical arrays, or a clear error.

Canonical means C-contiguous float32 or float64 numbers, labels as column numbers and
weights as positive float64 or None. An array that is canonical already is not copied,
so no caller may write to one.
"""
