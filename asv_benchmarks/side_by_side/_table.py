"""Tables that are printed as they are measured, in a form that the manual can hold."""

DELIMITER = " | "
MISSED = 3  # the exit status of a missed target; that of a crash is 1


class Table:
    """Prints its header, given each column's format. ``status`` tells of a miss."""

    def __init__(self, formats):
        self.formats, self.status = formats.values(), 0
        self.row(*formats)

    def row(self, *cells, met=True):
        texts = map(format, map(str, cells), self.formats)
        print(DELIMITER.join(texts).rstrip() + ("" if met else " MISSED"), flush=True)
        self.status |= 0 if met else MISSED
