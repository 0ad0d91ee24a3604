"""Users' files: bytes become cells, and cells become numbers and labels.

Every format gives the same cells, so the rules for a cell are written once.
"""
